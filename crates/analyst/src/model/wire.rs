//! The bodies of requests and replies.

use fumehood_types::analysis::Tokens;
use fumehood_types::msg;
use serde_json::{Value, json};

use super::{Api, ChatMessage, Model, ModelError, Prompt, Reply};

const VARIED_TEMPERATURE: f64 = 0.7;

/// The optional parts of a request, which endpoints refuse each in their own way.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    structure: Structure,
    lacks_temperature: bool,
    /// Newer models of `OpenAI` refuse `max_tokens`, and most others know nothing else.
    wants_completion_tokens: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Structure {
    #[default]
    Schema,
    AnyObject,
    Text,
}

impl Dialect {
    /// What to try after a request was refused with this message.
    pub fn after_refusal(mut self, message: &str, api: Api, has_schema: bool) -> Option<Self> {
        if message.contains("max_completion_tokens")
            && !self.wants_completion_tokens
            && api == Api::OpenAi
        {
            self.wants_completion_tokens = true;
        } else if message.contains("temperature") && !self.lacks_temperature {
            self.lacks_temperature = true;
        } else if has_schema && self.structure != Structure::Text {
            self.structure = if self.structure == Structure::Schema && api == Api::OpenAi {
                Structure::AnyObject
            } else {
                Structure::Text
            };
        } else {
            return None;
        }
        Some(self)
    }
}

pub(super) fn request(model: &Model, dialect: Dialect, prompt: &Prompt) -> Value {
    let system =
        (model.api == Api::OpenAi).then(|| json!({"role": "system", "content": prompt.system}));
    let turns = prompt.messages.iter().map(|message| match message {
        ChatMessage::User(text) => json!({"role": "user", "content": text}),
        ChatMessage::Assistant(text) => json!({"role": "assistant", "content": if text.trim().is_empty() { "(nothing)" } else { text }}),
    });
    let mut body = json!({"model": model.name, "messages": system.into_iter().chain(turns).collect::<Value>()});
    body[if dialect.wants_completion_tokens {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }] = model.max_tokens.into();
    if !dialect.lacks_temperature {
        body["temperature"] = if prompt.is_varied {
            VARIED_TEMPERATURE
        } else {
            0.0
        }
        .into();
    }
    if model.api == Api::Anthropic {
        body["system"] = prompt.system.into();
    }
    match (&prompt.schema, dialect.structure, model.api) {
        (Some(schema), Structure::Schema, Api::OpenAi) => {
            body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
        }
        (Some(schema), Structure::Schema, Api::Anthropic) => {
            body["output_config"] =
                json!({"format": {"type": "json_schema", "schema": without_bounds(schema)}});
        }
        (Some(_), Structure::AnyObject, _) => {
            body["response_format"] = json!({"type": "json_object"});
        }
        _ => {}
    }
    body
}

/// Anthropic refuses a schema that bounds the length of a list.
fn without_bounds(schema: &Value) -> Value {
    match schema {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| *key != "maxItems");
            kept.map(|(key, field)| (key.clone(), without_bounds(field)))
                .collect()
        }
        other => other.clone(),
    }
}

pub(super) fn reply(api: Api, body: &Value) -> Result<Reply, ModelError> {
    let count = |names: &[&str]| {
        names
            .iter()
            .filter_map(|name| body["usage"][name].as_u64())
            .fold(0, u64::saturating_add)
    };
    let (message, reason, tokens) = match api {
        Api::OpenAi => {
            let choice = &body["choices"][0];
            (
                &choice["message"],
                &choice["finish_reason"],
                Tokens {
                    input: count(&["prompt_tokens"]),
                    output: count(&["completion_tokens"]),
                },
            )
        }
        Api::Anthropic => {
            let input = count(&[
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
            ]);
            (
                body,
                &body["stop_reason"],
                Tokens {
                    input,
                    output: count(&["output_tokens"]),
                },
            )
        }
    };
    if message.get("content").is_none() && message.get("tool_calls").is_none() {
        return Err(ModelError(msg!("analyst-wrong-api")));
    }
    let reason = reason.as_str().unwrap_or_default();
    if matches!(reason, "refusal" | "content_filter")
        || message["refusal"]
            .as_str()
            .is_some_and(|text| !text.is_empty())
    {
        return Err(ModelError(msg!("analyst-declined")));
    }
    Ok(Reply {
        text: text_of(message),
        is_cut_off: matches!(
            reason,
            "length" | "max_tokens" | "model_context_window_exceeded"
        ),
        tokens,
    })
}

/// A model that was trained on tools may call one although it was offered none.
fn text_of(message: &Value) -> String {
    let blocks = message["content"].as_array().map_or(&[][..], Vec::as_slice);
    let called = blocks
        .iter()
        .find(|block| block["type"] == "tool_use")
        .map(|block| &block["input"]);
    match called.or(message.pointer("/tool_calls/0/function/arguments")) {
        Some(Value::String(arguments)) => arguments.clone(),
        Some(arguments) => arguments.to_string(),
        None => message["content"].as_str().map_or_else(
            || {
                blocks
                    .iter()
                    .filter_map(|block| block["text"].as_str())
                    .collect()
            },
            str::to_owned,
        ),
    }
}
