//! Reads secrets where the server keeps them, each time, so that a replaced file counts at once.

use fumehood_policy::network::{Permit, Secret, Source};
use fumehood_types::{Message, msg};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use tokio::fs::File;
use tokio::io::AsyncReadExt;

use crate::stop::Stop;

const MAX_BYTES: u64 = 16 * 1024;

/// The error is for the operator, and holds nothing of the value.
pub async fn read_secret(source: &Source) -> Result<String, Message> {
    let mut text = String::new();
    match source {
        Source::Variable(name) => {
            text = std::env::var(name).map_err(|_| msg!("network-secret-unset", source))?;
        }
        Source::Value(value) => text.clone_from(value),
        Source::File(path) => {
            let read = async {
                let mut file = File::open(path).await?.take(MAX_BYTES + 1);
                file.read_to_string(&mut text).await
            };
            read.await
                .map_err(|error| msg!("network-secret-unreadable", source, error))?;
        }
    }
    let value = text.trim();
    let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if value.is_empty() || !is_printable || text.len() as u64 > MAX_BYTES {
        return Err(msg!("network-secret-malformed", source, max = MAX_BYTES));
    }
    Ok(value.to_owned())
}

/// For a request: the operator's log gets the cause, and the code only `what`.
pub(crate) async fn require(source: &Source, what: Message) -> Result<String, Stop> {
    read_secret(source).await.map_err(|cause| {
        tracing::error!(%cause, "could not use {what}");
        Stop::failed(msg!("network-use", what), msg!("network-see-log"))
    })
}

/// Sets the permit's secrets, and returns all those that its host may know.
pub(crate) async fn attach(
    headers: &mut HeaderMap,
    permit: &Permit<'_>,
) -> Result<Vec<String>, Stop> {
    let mut values = Vec::new();
    for secret in permit.secrets {
        let value = require(&secret.source, msg!("network-secret", secret.name)).await?;
        let (name, header) = header(secret, &value).ok_or_else(|| {
            Stop::failed(msg!("network-attach-secret"), msg!("network-secret-unfit"))
        })?;
        headers.insert(name, header);
        values.push(value);
    }
    for secret in &permit.other_secrets {
        values.extend(read_secret(&secret.source).await);
    }
    Ok(values)
}

fn header(secret: &Secret, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut header: HeaderValue = format!("{}{value}", secret.prefix).parse().ok()?;
    header.set_sensitive(true);
    Some((secret.header.parse().ok()?, header))
}
