//! Messages with named descriptors, between the supervisor and its own processes. A packet is
//! the JSON array `[message, names]`, with a name for each descriptor that comes with it.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recv, recvmsg, sendmsg, socketpair,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Error};

const MAX_DESCRIPTORS: usize = 64;
const ANCILLARY_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));
/// Long enough for a fork server's imports on a loaded or emulated machine.
const TIMEOUT: Duration = Duration::from_mins(5);

pub type Named<'a> = (&'a str, BorrowedFd<'a>);

/// Several may share a name.
#[derive(Default)]
pub struct Descriptors(Vec<(String, OwnedFd)>);

impl Descriptors {
    pub fn add(&mut self, name: &str, file: impl Into<OwnedFd>) {
        self.0.push((name.to_owned(), file.into()));
    }

    pub fn take(&mut self, name: &str) -> Result<OwnedFd, Error> {
        let index = self.0.iter().position(|(each, _)| each == name);
        Ok(self.0.remove(index.ok_or(Error::Malformed)?).1)
    }

    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &OwnedFd> {
        let found = self.0.iter().filter(move |(each, _)| each == name);
        found.map(|(_, file)| file)
    }

    pub fn named(&self) -> Vec<Named<'_>> {
        let files = self.0.iter();
        files.map(|(name, file)| (&**name, file.as_fd())).collect()
    }
}

/// One end of a packet socket.
#[derive(Debug)]
pub struct Channel(OwnedFd);

impl Channel {
    /// The supervisor's end, which gives up on a silent peer, and the descriptor to hand over.
    pub fn pair() -> Result<(Self, OwnedFd), Error> {
        Self::pair_with_timeout(TIMEOUT)
    }

    pub fn pair_with_timeout(timeout: Duration) -> Result<(Self, OwnedFd), Error> {
        let (ours, theirs) = socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )
        .context("create a socket pair")?;
        for direction in [Timeout::Recv, Timeout::Send] {
            set_socket_timeout(&ours, direction, Some(timeout)).context("set a socket timeout")?;
        }
        Ok((Self(ours), theirs))
    }

    pub fn send(&self, message: &impl Serialize, files: &[Named<'_>]) -> Result<(), Error> {
        let (names, files): (Vec<_>, Vec<_>) = files.iter().copied().unzip();
        let body = serde_json::to_vec(&(message, names)).context("encode a message")?;
        let mut space = [MaybeUninit::uninit(); ANCILLARY_BYTES];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() && !ancillary.push(SendAncillaryMessage::ScmRights(&files)) {
            return Err(Errno::TOOMANYREFS).context("send descriptors");
        }
        let body = [IoSlice::new(&body)];
        match retry_on_intr(|| sendmsg(&self.0, &body, &mut ancillary, SendFlags::NOSIGNAL)) {
            Err(Errno::PIPE | Errno::CONNRESET) => Err(Error::Closed),
            other => other.map(drop).context("send a message"),
        }
    }

    pub fn receive<T: DeserializeOwned>(&self) -> Result<(T, Descriptors), Error> {
        let peek = RecvFlags::PEEK | RecvFlags::TRUNC;
        let length = match retry_on_intr(|| recv(&self.0, &mut [0_u8; 0], peek)) {
            Ok((_, 0)) | Err(Errno::CONNRESET) => return Err(Error::Closed),
            other => other.context("wait for a helper process")?.1,
        };
        let mut body = vec![0; length];
        let mut space = [MaybeUninit::uninit(); ANCILLARY_BYTES];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        let mut parts = [IoSliceMut::new(&mut body)];
        retry_on_intr(|| recvmsg(&self.0, &mut parts, &mut ancillary, RecvFlags::CMSG_CLOEXEC))
            .context("receive a message")?;
        let mut files = Vec::new();
        for message in ancillary.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                files.extend(received);
            }
        }
        let (message, names): (T, Vec<String>) =
            serde_json::from_slice(&body).map_err(|_| Error::Malformed)?;
        Ok((message, Descriptors(names.into_iter().zip(files).collect())))
    }

    /// Receives what [`Channel::reply`] sent.
    pub fn receive_reply<T: DeserializeOwned>(&self) -> Result<(T, Descriptors), Error> {
        let (reply, files) = self.receive::<Result<T, String>>()?;
        Ok((reply.map_err(Error::Helper)?, files))
    }

    pub(crate) fn reply<T: Serialize>(
        &self,
        outcome: Result<T, Error>,
        files: &[Named<'_>],
    ) -> Result<(), Error> {
        self.send(&outcome.map_err(|error| error.to_string()), files)
    }

    /// Whether the other end still exists.
    pub fn is_open(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::empty())];
        poll(&mut watched, Some(&Timespec::default())) == Ok(0)
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn descriptors_are_found_by_name_in_any_order() {
        let (ours, theirs) = Channel::pair().unwrap();
        let mut sent = Descriptors::default();
        sent.add("device", File::open("/dev/null").unwrap());
        sent.add("folder", File::open("/").unwrap());
        ours.send(&7, &sent.named()).unwrap();

        let (message, mut files) = Channel::from(theirs).receive::<u32>().unwrap();

        let mut is_folder = |name| {
            File::from(files.take(name).unwrap())
                .metadata()
                .unwrap()
                .is_dir()
        };
        assert_eq!(
            (message, is_folder("folder"), is_folder("device")),
            (7, true, false)
        );
        assert!(matches!(files.take("folder"), Err(Error::Malformed)));
    }
}
