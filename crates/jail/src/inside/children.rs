//! The duty of a PID 1: reaping, while it waits for its next request.

use std::collections::HashMap;
use std::os::fd::{AsFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{read, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, WaitOptions, pidfd_open, wait};
use serde::de::DeserializeOwned;

use crate::{Channel, Context, Descriptors, Error, sys};

pub(super) struct Children {
    exits: OwnedFd,
    watched: HashMap<Pid, Channel>,
}

impl Children {
    pub fn watch() -> Result<Self, Error> {
        Ok(Self {
            exits: sys::child_exit_events().context("watch for ended processes")?,
            watched: HashMap::new(),
        })
    }

    pub fn next_request<T: DeserializeOwned>(
        &mut self,
        channel: &Channel,
    ) -> Result<(T, Descriptors), Error> {
        loop {
            let mut watched = [
                PollFd::new(channel, PollFlags::IN),
                PollFd::new(&self.exits, PollFlags::IN),
            ];
            retry_on_intr(|| poll(&mut watched, None)).context("wait for a request")?;
            let [has_request, has_exits] = watched.map(|file| !file.revents().is_empty());
            if has_exits {
                self.reap();
            }
            if has_request {
                return channel.receive();
            }
        }
    }

    fn reap(&mut self) {
        // Exits merge into one signal, so its content says nothing about their number.
        let _ = read(&self.exits, &mut [0_u8; 128]);
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if let Some(channel) = self.watched.remove(&pid) {
                let code = status
                    .exit_status()
                    .or(status.terminating_signal().map(|signal| -signal));
                let _ = channel.reply(code.ok_or(Error::Malformed), &[]);
            }
        }
    }

    /// Sends the process's descriptor now, and its exit code or negated signal when it ends.
    pub fn report_exit(&mut self, pid: i32, channel: Channel) {
        let Some(pid) = Pid::from_raw(pid.max(0)) else {
            return;
        };
        match pidfd_open(pid, PidfdFlags::empty()).context("find the process") {
            Ok(process) => drop(channel.reply(Ok(()), &[("process", process.as_fd())])),
            Err(error) => return drop(channel.reply::<()>(Err(error), &[])),
        }
        self.watched.retain(|_, channel| channel.is_open());
        self.watched.insert(pid, channel);
    }
}
