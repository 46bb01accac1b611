//! Bodies on their way through: counted, and searched for secrets.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use fumehood_types::msg;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Frame, Incoming, SizeHint};

use crate::exchange::{Direction, Exchange};
use crate::mask::Mask;
use crate::stop::Stop;

pub(crate) type Outgoing = UnsyncBoxBody<Bytes, Stop>;

pub(crate) fn text(text: String) -> Outgoing {
    let body = Full::new(Bytes::from(text));
    body.map_err(|never| match never {}).boxed_unsync()
}

/// An error from it ends the connection, so a body that was cut never looks whole.
pub(crate) struct Metered {
    inner: Incoming,
    exchange: Arc<Exchange>,
    direction: Direction,
    mask: Option<Mask>,
    has_ended: bool,
}

impl Metered {
    pub fn new(
        inner: Incoming,
        exchange: &Arc<Exchange>,
        direction: Direction,
        mask: Option<Mask>,
    ) -> Self {
        Self {
            inner,
            exchange: Arc::clone(exchange),
            direction,
            mask,
            has_ended: false,
        }
    }

    /// Trailers are dropped: they would be neither counted nor masked.
    fn pass(&mut self, frame: hyper::Result<Frame<Bytes>>) -> Result<Bytes, Stop> {
        let frame = frame.map_err(|error| Stop::failed(msg!("network-read-body"), error))?;
        let data = frame.into_data().unwrap_or_default();
        self.exchange.carry(self.direction, data.len())?;
        Ok(match &mut self.mask {
            Some(mask) => mask.feed(&data).into(),
            None => data,
        })
    }

    fn held_bytes(&self) -> u64 {
        self.mask.as_ref().map_or(0, Mask::held_bytes) as u64
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = Stop;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Stop>>> {
        while !self.has_ended {
            let data = if let Some(frame) = ready!(Pin::new(&mut self.inner).poll_frame(context)) {
                self.pass(frame).map_err(|stop| self.exchange.stop(stop))?
            } else {
                self.has_ended = true;
                self.mask
                    .take()
                    .map(Mask::finish)
                    .unwrap_or_default()
                    .into()
            };
            if !data.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended || self.inner.is_end_stream() && self.held_bytes() == 0
    }

    fn size_hint(&self) -> SizeHint {
        let left = self.inner.size_hint().exact();
        left.map_or_else(SizeHint::new, |left| {
            SizeHint::with_exact(left + self.held_bytes())
        })
    }
}
