//! The duty of a PID 1: reaping, while it waits for its next request.

use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{read, retry_on_intr};
use rustix::process::{WaitOptions, wait};
use serde::de::DeserializeOwned;

use crate::{Channel, Context, Error, sys};

pub(super) struct Children {
    exits: OwnedFd,
}

impl Children {
    pub fn watch() -> Result<Self, Error> {
        Ok(Self {
            exits: sys::child_exit_events().context("watch for ended processes")?,
        })
    }

    pub fn next_request<T: DeserializeOwned>(
        &mut self,
        channel: &Channel,
    ) -> Result<(T, Vec<OwnedFd>), Error> {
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
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}
