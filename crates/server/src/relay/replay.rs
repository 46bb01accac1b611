//! A request's body that can be read again from its start.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, HeaderValue, header};
use bytes::Bytes;
use fumehood_http::MAX_BODY_BYTES;
use futures_util::stream;
use parking_lot::Mutex;

pub(super) struct ReplayableBody(Option<Arc<Mutex<Recording>>>);

struct Recording {
    rest: Body,
    /// `None` once more has been read than is kept.
    read: Option<Vec<Bytes>>,
    room: usize,
    /// Only the latest reader may go on.
    reader: usize,
}

impl ReplayableBody {
    pub fn new(headers: &HeaderMap, body: Body) -> Self {
        // A file is read only once it is known to be at the right replica.
        let kind = headers.get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
        let is_file = kind.is_some_and(|kind| {
            kind.starts_with(b"multipart/") || kind == b"application/octet-stream"
        });
        Self((!body.is_end_stream()).then(|| {
            Arc::new(Mutex::new(Recording {
                rest: body,
                read: Some(Vec::new()),
                room: if is_file { 0 } else { MAX_BODY_BYTES },
                reader: 0,
            }))
        }))
    }

    /// `None` if its start is gone.
    pub fn play(&self) -> Option<Body> {
        let Some(shared) = self.0.clone() else {
            return Some(Body::empty());
        };
        let (reader, mut earlier) = {
            let mut recording = shared.lock();
            recording.reader += 1;
            (recording.reader, recording.read.clone()?.into_iter())
        };
        Some(Body::from_stream(stream::poll_fn(
            move |context| match earlier.next() {
                Some(chunk) => Poll::Ready(Some(Ok(chunk))),
                None => shared.lock().next(reader, context),
            },
        )))
    }
}

impl Drop for ReplayableBody {
    fn drop(&mut self) {
        if let Some(recording) = &self.0 {
            recording.lock().read = None;
        }
    }
}

impl Recording {
    fn next(
        &mut self,
        reader: usize,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, axum::Error>>> {
        if reader != self.reader {
            return Poll::Ready(Some(Err(axum::Error::new("the request was passed on"))));
        }
        let Some(frame) = ready!(Pin::new(&mut self.rest).poll_frame(context)) else {
            return Poll::Ready(None);
        };
        let chunk = frame.map(|frame| frame.into_data().unwrap_or_default());
        let room = chunk
            .as_ref()
            .ok()
            .and_then(|it| self.room.checked_sub(it.len()));
        match (&mut self.read, &chunk, room) {
            (Some(read), Ok(chunk), Some(room)) => {
                read.push(chunk.clone());
                self.room = room;
            }
            _ => self.read = None,
        }
        Poll::Ready(Some(chunk))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;

    use super::*;

    fn replay(chunks: Vec<Vec<u8>>) -> ReplayableBody {
        let chunks = stream::iter(chunks).map(Ok::<_, std::io::Error>);
        ReplayableBody::new(&HeaderMap::new(), Body::from_stream(chunks))
    }

    #[tokio::test]
    async fn a_body_that_was_partly_read_is_whole_for_the_next_reader_only() {
        let replay = replay(vec![b"ab".into(), b"cd".into()]);
        let mut first = replay.play().unwrap().into_data_stream();
        assert_eq!(first.next().await.unwrap().unwrap(), "ab");
        let second = replay.play().unwrap();
        assert!(first.next().await.unwrap().is_err());
        assert_eq!(axum::body::to_bytes(second, 10).await.unwrap(), "abcd");
    }

    #[tokio::test]
    async fn a_large_body_is_not_kept() {
        let replay = replay(vec![vec![0; MAX_BODY_BYTES], vec![0]]);
        let whole = axum::body::to_bytes(replay.play().unwrap(), usize::MAX).await;
        assert_eq!(whole.unwrap().len(), MAX_BODY_BYTES + 1);
        assert!(replay.play().is_none());
    }
}
