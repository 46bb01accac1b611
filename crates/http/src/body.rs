//! A request's body, from a client that may stall.

use std::io;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use fumehood_service::Error;
use fumehood_types::msg;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

const IDLE_TIMEOUT: Duration = Duration::from_mins(1);

pub(crate) fn chunks(body: Body) -> impl Stream<Item = io::Result<Bytes>> + Send {
    stream::try_unfold(body.into_data_stream(), async |mut chunks| {
        let next = tokio::time::timeout(IDLE_TIMEOUT, chunks.next()).await;
        let next = next.map_err(|_| io::Error::other(msg!("api-body-stalled")))?;
        let chunk = next.transpose().map_err(io::Error::other)?;
        Ok(chunk.map(|chunk| (chunk, chunks)))
    })
}

pub fn body_chunks(body: Body) -> impl Stream<Item = Result<Bytes, Error>> + Send {
    chunks(body).map_err(|error| Error::Invalid(msg!("api-body-unreadable", error)))
}
