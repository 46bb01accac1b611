//! JSON messages with file descriptors, between the supervisor and its own processes.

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
const PATIENCE: Duration = Duration::from_mins(5);

/// One end of a packet socket.
#[derive(Debug)]
pub struct Channel(OwnedFd);

impl Channel {
    /// The supervisor's end, which gives up on a silent peer, and the descriptor to hand over.
    pub fn pair() -> Result<(Self, OwnedFd), Error> {
        Self::pair_with_patience(PATIENCE)
    }

    pub fn pair_with_patience(patience: Duration) -> Result<(Self, OwnedFd), Error> {
        let (ours, theirs) = socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )
        .context("create a socket pair")?;
        for direction in [Timeout::Recv, Timeout::Send] {
            set_socket_timeout(&ours, direction, Some(patience)).context("set a socket timeout")?;
        }
        Ok((Self(ours), theirs))
    }

    pub fn send(&self, message: &impl Serialize, files: &[BorrowedFd<'_>]) -> Result<(), Error> {
        let body = serde_json::to_vec(message).context("encode a message")?;
        let mut space = [MaybeUninit::uninit(); ANCILLARY_BYTES];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() && !ancillary.push(SendAncillaryMessage::ScmRights(files)) {
            return Err(Errno::TOOMANYREFS).context("send descriptors");
        }
        let body = [IoSlice::new(&body)];
        match retry_on_intr(|| sendmsg(&self.0, &body, &mut ancillary, SendFlags::NOSIGNAL)) {
            Err(Errno::PIPE | Errno::CONNRESET) => Err(Error::Closed),
            other => other.map(drop).context("send a message"),
        }
    }

    pub fn receive<T: DeserializeOwned>(&self) -> Result<(T, Vec<OwnedFd>), Error> {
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
        let message = serde_json::from_slice(&body).map_err(|_| Error::Malformed)?;
        Ok((message, files))
    }

    /// Receives what [`Channel::reply`] sent, with exactly `N` descriptors.
    pub fn receive_reply<T: DeserializeOwned, const N: usize>(
        &self,
    ) -> Result<(T, [OwnedFd; N]), Error> {
        let (reply, files) = self.receive::<Result<T, String>>()?;
        Ok((reply.map_err(Error::Helper)?, exactly(files)?))
    }

    pub(crate) fn reply<T: Serialize>(
        &self,
        outcome: Result<T, Error>,
        files: &[BorrowedFd<'_>],
    ) -> Result<(), Error> {
        self.send(&outcome.map_err(|error| error.to_string()), files)
    }

    /// Whether the other end still exists.
    pub fn is_open(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::empty())];
        poll(&mut watched, Some(&Timespec::default())) == Ok(0)
    }
}

pub(crate) fn exactly<const N: usize>(files: Vec<OwnedFd>) -> Result<[OwnedFd; N], Error> {
    files.try_into().map_err(|_| Error::Malformed)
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
