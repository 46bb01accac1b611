//! The client for requests that Fumehood itself makes: to host tools, and to a model.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, Url};

/// Under the five seconds after which common servers hang up: a call that met that would fail.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

/// Made on first use, since reading the system's certificates takes time and may fail.
#[derive(Default)]
pub struct Clients {
    plain: OnceLock<Client>,
    secure: OnceLock<Client>,
}

impl Clients {
    pub fn for_url(&self, url: &Url) -> Result<Client, String> {
        let is_secure = url.scheme() == "https";
        let kept = if is_secure { &self.secure } else { &self.plain };
        if let Some(client) = kept.get() {
            return Ok(client.clone());
        }
        fumehood_store::choose_tls_library();
        let mut builder = ClientBuilder::new()
            .user_agent(concat!("fumehood/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .pool_idle_timeout(KEEP_ALIVE);
        if !is_secure {
            // A proxy could read the credentials.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client = builder.build().map_err(|error| cause(&error))?;
        Ok(kept.get_or_init(|| client).clone())
    }
}

/// The innermost cause, which unlike the outer ones does not name the URL.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// Stops as soon as it holds more than `max_bytes`.
pub async fn read_within(response: &mut Response, max_bytes: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= max_bytes
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
