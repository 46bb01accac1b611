//! A process's stdout and stderr.

use fumehood_types::Stream;
use tokio::net::unix::pipe;

const READ_BYTES: usize = 64 * 1024;

pub(crate) struct Streams {
    /// `None` once a stream has ended. A terminal has only the first.
    pipes: [Option<pipe::Receiver>; 2],
}

impl Streams {
    pub fn new(stdout: pipe::Receiver, stderr: Option<pipe::Receiver>) -> Self {
        Self {
            pipes: [Some(stdout), stderr],
        }
    }

    pub fn is_open(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    /// The next bytes, which are none when a stream ends. Waits for ever once both have. Safe to
    /// cancel, and holds no buffer while it waits.
    pub async fn read(&mut self) -> (Stream, Vec<u8>) {
        let [stdout, stderr] = &mut self.pipes;
        // Picks at random when both are ready, so that neither starves the other.
        tokio::select! {
            bytes = read_from(stdout) => (Stream::Stdout, bytes),
            bytes = read_from(stderr) => (Stream::Stderr, bytes),
        }
    }

    /// What has been written by now, without waiting for a writer that goes on.
    pub fn take_written(&mut self) -> impl Iterator<Item = (Stream, Vec<u8>)> {
        [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(&self.pipes)
            .filter_map(|(stream, pipe)| {
                let pipe = pipe.as_ref()?;
                let mut bytes =
                    vec![0; usize::try_from(rustix::io::ioctl_fionread(pipe).ok()?).ok()?];
                let count = rustix::io::read(pipe, &mut bytes).ok()?;
                bytes.truncate(count);
                Some((stream, bytes))
            })
    }
}

async fn read_from(slot: &mut Option<pipe::Receiver>) -> Vec<u8> {
    let Some(pipe) = slot else {
        return std::future::pending().await;
    };
    // A flood must not keep other tasks off this thread.
    tokio::task::coop::consume_budget().await;
    while pipe.readable().await.is_ok() {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        match pipe.try_read_buf(&mut bytes) {
            Ok(1..) => return bytes,
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    *slot = None;
    Vec::new()
}
