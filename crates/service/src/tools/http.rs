//! A tool that is one POST to the application.

use fumehood_types::text::utf8;
use fumehood_types::{ToolCall, msg};
use reqwest::header::CONTENT_TYPE;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::backend::{Fault, caller_of};
use super::endpoint::Endpoint;
use crate::http::{Clients, cause, read_within};

/// Far more than is passed on, so that no secret is cut before it can be masked.
const MAX_ERROR_BYTES: usize = 64 * 1024;

pub(super) async fn call(
    clients: &Clients,
    endpoint: &Endpoint,
    call: &ToolCall,
    max_bytes: usize,
) -> Result<String, Fault> {
    let (url, headers) = endpoint.parse()?;
    let body = json!({
        "name": call.name,
        "arguments": call.arguments,
        "call_id": call.id,
        "caller": caller_of(call),
    });
    let request = clients.for_url(&url)?.post(url).headers(headers);
    let mut response = request.json(&body).send().await.map_err(unanswered)?;
    let status = response.status();
    if status.is_redirection() {
        return Err(msg!("tool-redirect", status).into());
    }
    if !status.is_success() {
        let detail = read_within(&mut response, MAX_ERROR_BYTES).await;
        let detail = detail.unwrap_or_default();
        return Err(format!("HTTP {status}. {}", String::from_utf8_lossy(&detail)).into());
    }
    let body = read_within(&mut response, max_bytes)
        .await
        .map_err(unanswered)?;
    if body.len() > max_bytes {
        return Err(Fault::TooLarge);
    }
    let media_type = response.headers().get(CONTENT_TYPE);
    value_of(&body, media_type.and_then(|value| value.to_str().ok()))
}

fn unanswered(error: reqwest::Error) -> Fault {
    describe(&error.without_url())
}

pub(super) fn describe(error: &reqwest::Error) -> Fault {
    let cause = cause(error);
    Fault::Other(if error.is_connect() {
        msg!("tool-unreachable", cause)
    } else {
        msg!("tool-connection-broke", cause)
    })
}

/// JSON passes as it was written, so that large numbers stay exact. Anything else is text.
fn value_of(body: &[u8], media_type: Option<&str>) -> Result<String, Fault> {
    if body.is_empty() {
        return Ok(Value::Null.to_string());
    }
    let text = utf8(body).ok_or_else(|| msg!("tool-reply-not-text"))?;
    let says_json = media_type.map(|media_type| {
        let essence = media_type.split(';').next().unwrap_or_default();
        essence.trim().to_ascii_lowercase().ends_with("json")
    });
    match (says_json, serde_json::from_str::<&RawValue>(&text)) {
        (Some(true) | None, Ok(value)) => Ok(value.get().to_owned()),
        (Some(true), Err(error)) => Err(msg!("tool-reply-not-json", error).into()),
        _ => Ok(Value::from(&*text).to_string()),
    }
}
