//! The Connect protocol, in JSON, as `envd` speaks it.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use bytes::{Buf, Bytes, BytesMut};
use fumehood_http::{App, body_chunks, header_text};
use fumehood_service::Error;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::access::{Fields, Sandbox};
use super::failure::Failure;

const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;
const PREFIX_BYTES: usize = 5;
const END_OF_STREAM: u8 = 2;
/// Sooner than the 50 s that clients ask for.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(20);

/// It ends with its first error.
pub(super) type Messages = BoxStream<'static, Result<Value, Failure>>;

/// One message in, and one out.
pub(super) fn unary<T, Answer>(handler: fn(Sandbox, T) -> Answer) -> MethodRouter<App>
where
    T: DeserializeOwned + Send + 'static,
    Answer: Future<Output = Result<Value, Failure>> + Send + 'static,
{
    post(move |State(app): State<App>, request: Request| async move {
        let answer = async {
            let (sandbox, request) = admit(&app, request).await?;
            let Fields(message) = Fields::<T>::from_request(request, &app).await?;
            handler(sandbox, message).await
        };
        match answer.await {
            Ok(message) => Json(message).into_response(),
            Err(failure) => (failure.status(), Json(failure.for_rpc())).into_response(),
        }
    })
}

/// Framed messages both ways. `keep_alive` makes the one that is sent during a silence.
pub(super) fn streaming<Answer>(
    handler: fn(Sandbox, Incoming) -> Answer,
    keep_alive: fn() -> Value,
) -> MethodRouter<App>
where
    Answer: Future<Output = Result<Messages, Failure>> + Send + 'static,
{
    post(move |State(app): State<App>, request: Request| async move {
        let answer = async {
            let (sandbox, request) = admit(&app, request).await?;
            handler(sandbox, Incoming::new(request)).await
        };
        match answer.await {
            Ok(messages) => respond(messages, keep_alive),
            Err(failure) => {
                // The status is a success, so the server would not know that a body is left unread.
                let refusal = respond(stream::iter([Err(failure)]).boxed(), keep_alive);
                ([(header::CONNECTION, "close")], refusal).into_response()
            }
        }
    })
}

async fn admit(app: &App, request: Request) -> Result<(Sandbox, Request), Failure> {
    let (mut parts, body) = request.into_parts();
    let sandbox = Sandbox::from_request_parts(&mut parts, app).await?;
    if header_text(&parts.headers, "content-type").is_some_and(|kind| !kind.contains("json")) {
        let message = "Fumehood reads Connect's JSON encoding only";
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    Ok((sandbox, Request::from_parts(parts, body)))
}

fn respond(messages: Messages, keep_alive: fn() -> Value) -> Response {
    let frames = stream::unfold(Some(messages), move |messages| async move {
        let mut messages = messages?;
        let next = tokio::time::timeout(KEEP_ALIVE_EVERY, messages.next()).await;
        Some(match next.unwrap_or_else(|_| Some(Ok(keep_alive()))) {
            Some(Ok(message)) => (frame(0, &message), Some(messages)),
            Some(Err(failure)) => (
                frame(END_OF_STREAM, &json!({"error": failure.for_rpc()})),
                None,
            ),
            None => (frame(END_OF_STREAM, &json!({})), None),
        })
    });
    let headers = [
        ("content-type", "application/connect+json"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}

fn frame(flags: u8, message: &Value) -> Bytes {
    let text = message.to_string();
    let length = u32::try_from(text.len()).unwrap_or(u32::MAX).to_be_bytes();
    [&[flags][..], &length, text.as_bytes()].concat().into()
}

/// The messages of a request.
pub(super) struct Incoming {
    /// After which the client gives up.
    pub timeout: Option<Duration>,
    chunks: BoxStream<'static, Result<Bytes, Error>>,
    buffer: BytesMut,
}

impl Incoming {
    fn new(request: Request) -> Self {
        Self {
            timeout: timeout_of(request.headers()),
            chunks: body_chunks(request.into_body()).fuse().boxed(),
            buffer: BytesMut::new(),
        }
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Failure> {
        loop {
            if let Some(message) = take_frame(&mut self.buffer)? {
                let parsed = serde_json::from_slice(&message).map(Some);
                return parsed.map_err(|error| Failure::invalid(format!("in a message, {error}")));
            }
            match self.chunks.try_next().await? {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None if self.buffer.is_empty() => return Ok(None),
                None => return Err(Failure::invalid("the body ends within a message")),
            }
        }
    }

    /// Also reads the body's end, so that the connection can be used again.
    pub async fn only<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        let first = self.next().await?;
        match (first, self.next::<Value>().await?) {
            (Some(message), None) => Ok(message),
            _ => Err(Failure::invalid("this call takes exactly one message")),
        }
    }
}

fn timeout_of(headers: &HeaderMap) -> Option<Duration> {
    let millis = header_text(headers, "connect-timeout-ms")?.parse().ok()?;
    Some(Duration::from_millis(millis)).filter(|span| !span.is_zero())
}

fn take_frame(buffer: &mut BytesMut) -> Result<Option<BytesMut>, Failure> {
    let Some(&[flags, length @ ..]) = buffer.first_chunk::<PREFIX_BYTES>() else {
        return Ok(None);
    };
    let length = u32::from_be_bytes(length) as usize;
    if flags != 0 || length > MAX_MESSAGE_BYTES {
        return Err(Failure::invalid(
            "a message must be framed, uncompressed and at most 8 MiB",
        ));
    }
    if buffer.len() < PREFIX_BYTES + length {
        return Ok(None);
    }
    buffer.advance(PREFIX_BYTES);
    Ok(Some(buffer.split_to(length)))
}
