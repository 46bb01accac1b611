//! Where a registered tool is served, and what every way of serving it shares.

use fumehood_types::ToolFailureKind::{Failed, Limit};
use fumehood_types::{Message, ToolCall, ToolFailure, msg};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::upstream::Upstream;
use super::{Tools, http, mcp};
use crate::redaction::mask_secrets;

const MAX_EXPLANATION_BYTES: usize = 2000;
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "cookie", "key", "pass", "secret", "token"];

/// Its serialised form is stored, and hashed into approvals, but never shown.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Backend {
    Http(Endpoint),
    /// `tool` is the upstream's own name for it.
    Mcp {
        upstream: Upstream,
        tool: String,
    },
}

/// Why a back end gave no value. Only [`Backend::explain`] makes it safe to pass on.
pub(super) enum Fault {
    TooLarge,
    Other(Message),
}

impl<T: Into<Message>> From<T> for Fault {
    fn from(message: T) -> Self {
        Self::Other(message.into())
    }
}

impl Backend {
    pub(super) fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Self::Http(endpoint)
            | Self::Mcp {
                upstream: Upstream::Http(endpoint),
                ..
            } => Some(endpoint),
            Self::Mcp { .. } => None,
        }
    }

    /// A server that refuses a credential often quotes it.
    pub(super) fn explain(&self, fault: Fault) -> Message {
        let secrets = match self {
            Self::Http(endpoint) => endpoint.secrets(),
            Self::Mcp { upstream, .. } => upstream.secrets(),
        };
        let Fault::Other(message) = fault else {
            return msg!("tool-reply-size");
        };
        message.edited(|text| {
            let mut text = mask_secrets(text.trim(), &secrets);
            text.truncate(text.floor_char_boundary(MAX_EXPLANATION_BYTES));
            text
        })
    }

    /// Only what is named as a credential, since a result may rightly hold a header's value.
    fn mask_result(&self, json: &str) -> String {
        let named: Vec<(String, String)> = match self {
            Self::Http(endpoint)
            | Self::Mcp {
                upstream: Upstream::Http(endpoint),
                ..
            } => endpoint.named_values(),
            Self::Mcp {
                upstream: Upstream::Command { env, .. },
                ..
            } => env.clone().into_iter().collect(),
        };
        let credentials: Vec<_> = named
            .iter()
            .filter(|(name, _)| {
                CREDENTIAL_WORDS
                    .iter()
                    .any(|word| name.to_lowercase().contains(word))
            })
            .filter_map(|(_, value)| value.rsplit(' ').next())
            // Such a value could stand outside a string, where a mask would break the JSON.
            .filter(|value| {
                value.contains(|letter: char| letter.is_alphabetic() && !"eE".contains(letter))
            })
            .flat_map(|value| {
                let quoted = Value::from(value).to_string();
                let escaped = quoted[1..quoted.len() - 1].to_owned();
                [escaped.replace('/', "\\/"), escaped]
            })
            .collect();
        mask_secrets(json, &credentials)
    }
}

pub(super) fn caller_of(call: &ToolCall) -> Value {
    json!({
        "tenant": call.owner.tenant,
        "user": call.owner.user,
        "conversation": call.conversation,
        "run_id": call.run_id,
        "session_id": call.session_id,
        "key_id": call.key_id,
    })
}

impl Tools {
    /// Makes the call exactly once, and returns its value as JSON text. The future is dropped
    /// when time runs out.
    pub(crate) async fn call_backend(
        &self,
        backend: &Backend,
        call: &ToolCall,
        max_bytes: usize,
    ) -> Result<String, ToolFailure> {
        self.check_callable(call, backend)
            .map_err(|refusal| Failed.because(msg!("tool-failed", call.name, cause = refusal)))?;
        let outcome = match backend {
            Backend::Http(endpoint) => http::call(&self.clients, endpoint, call, max_bytes).await,
            Backend::Mcp { upstream, tool } => {
                mcp::call(self, upstream, tool, call, max_bytes).await
            }
        };
        let outcome = outcome.map(|json| backend.mask_result(&json));
        outcome.map_err(|fault| match fault {
            Fault::TooLarge => {
                Limit.because(msg!("tool-result-size", call.name, kib = max_bytes / 1024))
            }
            Fault::Other(_) => Failed.because(msg!(
                "tool-failed",
                call.name,
                cause = backend.explain(fault)
            )),
        })
    }
}
