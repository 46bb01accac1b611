//! The model's endpoint. Two APIs cover the usual ones.

mod attempt;
mod wire;

use std::sync::Mutex;
use std::time::Duration;

use fumehood_service::http::Clients;
use fumehood_types::analysis::Tokens;
use fumehood_types::{Message, msg};
use reqwest::Url;
use serde::Deserialize;

use self::wire::Dialect;

pub const NO_MODEL: Message = msg!("analyst-no-model");
const ANTHROPIC_URL: &str = "https://api.anthropic.com";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat completions, as most endpoints have them.
    OpenAi,
    Anthropic,
}

#[derive(Clone)]
pub struct ModelSettings {
    pub name: Option<String>,
    pub url: Option<String>,
    pub key: Option<String>,
    pub api: Option<Api>,
    pub timeout: Duration,
    pub max_tokens: u32,
}

pub(crate) struct Model {
    pub name: String,
    url: Url,
    key: Option<String>,
    api: Api,
    timeout: Duration,
    max_tokens: u32,
    /// What the endpoint has turned out to accept.
    dialect: Mutex<Dialect>,
    clients: Clients,
}

pub(crate) struct Prompt {
    pub system: &'static str,
    pub messages: Vec<ChatMessage>,
    /// A JSON Schema for the reply, used where the endpoint can.
    pub schema: Option<serde_json::Value>,
    /// Otherwise the likeliest reply is wanted.
    pub is_varied: bool,
}

pub(crate) enum ChatMessage {
    User(String),
    Assistant(String),
}

pub(crate) struct Reply {
    /// For a tool call, its arguments as JSON.
    pub text: String,
    pub is_cut_off: bool,
    pub tokens: Tokens,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct ModelError(pub Message);

impl ModelSettings {
    /// Whether a model is set. No error quotes the URL, which may hold a key.
    pub fn check(&self) -> Result<bool, Message> {
        Model::new(self).map(|model| model.is_some())
    }
}

impl Model {
    pub fn new(settings: &ModelSettings) -> Result<Option<Self>, Message> {
        let Some(name) = settings.name.clone() else {
            return settings
                .url
                .as_ref()
                .map_or(Ok(None), |_| Err(msg!("analyst-no-model-name")));
        };
        let is_claude = settings
            .api
            .map_or(name.starts_with("claude"), |api| api == Api::Anthropic);
        let base = settings
            .url
            .as_deref()
            .or(is_claude.then_some(ANTHROPIC_URL))
            .ok_or(msg!("analyst-no-model-url"))?;
        let base = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(msg!("analyst-model-url"))?;
        if settings
            .key
            .as_ref()
            .is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(msg!("analyst-model-key"));
        }
        let api = settings.api.unwrap_or_else(|| Api::of(&base));
        Ok(Some(Self {
            name,
            url: api.endpoint(base),
            key: settings.key.clone(),
            api,
            timeout: settings.timeout,
            max_tokens: settings.max_tokens,
            dialect: Mutex::default(),
            clients: Clients::default(),
        }))
    }
}

impl Api {
    fn of(url: &Url) -> Self {
        let path = url.path().trim_end_matches('/');
        let is_anthropic = url.host_str() == Some("api.anthropic.com")
            || path.ends_with("/messages")
            || path.split('/').any(|part| part == "anthropic");
        if is_anthropic {
            Self::Anthropic
        } else {
            Self::OpenAi
        }
    }

    /// People give the host, the base that their SDK takes, or the whole address.
    fn endpoint(self, mut url: Url) -> Url {
        let path = url.path().trim_end_matches('/').to_owned();
        let rest = match self {
            Self::OpenAi if path.ends_with("/chat/completions") => "",
            Self::OpenAi if path.is_empty() => "/v1/chat/completions",
            Self::OpenAi => "/chat/completions",
            Self::Anthropic if path.ends_with("/messages") => "",
            Self::Anthropic if path.ends_with("/v1") => "/messages",
            Self::Anthropic => "/v1/messages",
        };
        url.set_path(&format!("{path}{rest}"));
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_giving_the_url_leads_to_the_endpoint() {
        for (given, path) in [
            ("", "/v1/chat/completions"),
            ("/v1/", "/v1/chat/completions"),
            (
                "/compatible-mode/v1",
                "/compatible-mode/v1/chat/completions",
            ),
            ("/v1/chat/completions?api-version=1", "/v1/chat/completions"),
            ("/anthropic", "/anthropic/v1/messages"),
            ("/v1/messages", "/v1/messages"),
        ] {
            let url = Url::parse(&format!("http://model.test{given}")).unwrap();
            assert_eq!(Api::of(&url).endpoint(url).path(), path);
        }
    }
}
