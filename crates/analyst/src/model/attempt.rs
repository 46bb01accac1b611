//! Gets one reply, through the failures that are worth another try.

use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use fumehood_service::http::{cause, read_within};
use fumehood_types::text::shortened;
use fumehood_types::{Message, msg};
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::wire::{self, Dialect};
use super::{Api, Model, ModelError, Prompt, Reply};

const MAX_RETRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const MAX_REPLY_BYTES: usize = 2 * 1024 * 1024;
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub(crate) struct Attempt<'a> {
    model: &'a Model,
    prompt: &'a Prompt,
    dialect: Dialect,
    retries: u32,
    has_timed_out: bool,
}

impl Model {
    pub fn attempt<'a>(&'a self, prompt: &'a Prompt) -> Attempt<'a> {
        let dialect = *self.dialect.lock().unwrap_or_else(PoisonError::into_inner);
        Attempt {
            model: self,
            prompt,
            dialect,
            retries: 0,
            has_timed_out: false,
        }
    }
}

impl Attempt<'_> {
    /// What the next [`Attempt::send`] sends.
    pub fn body(&self) -> Value {
        wire::request(self.model, self.dialect, self.prompt)
    }

    /// `None` asks for another call, and comes after any pause that is due.
    pub async fn send(&mut self) -> Result<Option<Reply>, ModelError> {
        let model = self.model;
        let (problem, pause) = match tokio::time::timeout(model.timeout, self.exchange()).await {
            Err(_) => {
                let problem = msg!(
                    "analyst-model-timeout",
                    seconds = model.timeout.as_secs_f64()
                );
                // Each further try would take as long again.
                if std::mem::replace(&mut self.has_timed_out, true) {
                    return Err(ModelError(problem));
                }
                (problem, None)
            }
            Ok(Err(reason)) => (msg!("analyst-model-unreachable", reason), None),
            Ok(Ok((status, _, body))) if status.is_success() => {
                let reply = wire::reply(
                    model.api,
                    &serde_json::from_slice(&body).unwrap_or_default(),
                )?;
                *model.dialect.lock().unwrap_or_else(PoisonError::into_inner) = self.dialect;
                return Ok(Some(reply));
            }
            Ok(Ok((status, headers, body))) => {
                let said = self.message_in(&body);
                let problem = with_advice(status, &said);
                if matches!(status.as_u16(), 400 | 422 | 501)
                    && let Some(dialect) =
                        self.dialect
                            .after_refusal(&said, model.api, self.prompt.schema.is_some())
                {
                    self.dialect = dialect;
                    return Ok(None);
                }
                if !is_transient(status, &headers, &body) {
                    return Err(ModelError(problem));
                }
                (problem, pause_asked_for(&headers))
            }
        };
        let pause = pause.unwrap_or_else(|| {
            (FIRST_PAUSE * 2_u32.pow(self.retries)).mul_f64(rand::random_range(0.75..=1.0))
        });
        self.retries += 1;
        if self.retries > MAX_RETRIES || pause > LONGEST_PAUSE {
            return Err(ModelError(problem));
        }
        tokio::time::sleep(pause).await;
        Ok(None)
    }

    async fn exchange(&self) -> Result<(StatusCode, HeaderMap, Vec<u8>), String> {
        let model = self.model;
        let mut request = model
            .clients
            .for_url(&model.url)?
            .post(model.url.clone())
            .header(CONTENT_TYPE, "application/json");
        if model.api == Api::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some(key) = &model.key {
            request = if model.api == Api::Anthropic {
                request.header("x-api-key", key)
            } else {
                request.bearer_auth(key)
            };
        }
        let failed = |error: reqwest::Error| cause(&error.without_url());
        let mut response = request
            .body(self.body().to_string())
            .send()
            .await
            .map_err(failed)?;
        let body = read_within(&mut response, MAX_REPLY_BYTES)
            .await
            .map_err(failed)?;
        Ok((response.status(), response.headers().clone(), body))
    }

    /// Some endpoints repeat the key that they refuse.
    fn message_in(&self, body: &[u8]) -> String {
        let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
        let found = ["/error/message", "/error", "/message", "/detail"]
            .into_iter()
            .find_map(|place| parsed.pointer(place)?.as_str());
        let text = found.map_or_else(|| String::from_utf8_lossy(body).into_owned(), str::to_owned);
        shortened(
            self.model
                .key
                .iter()
                .fold(text, |text, key| text.replace(key, "***"))
                .trim(),
            400,
        )
    }
}

/// An account without credit also gets 429, and waiting does not help it.
fn is_transient(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> bool {
    match headers.get("x-should-retry") {
        Some(advice) => advice == "true",
        None => {
            (matches!(status.as_u16(), 408 | 409 | 429) || status.is_server_error())
                && !String::from_utf8_lossy(body).contains("insufficient_quota")
        }
    }
}

fn pause_asked_for(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(text(name)?.trim().parse::<f64>().ok()? * unit).ok()
    };
    let until = || {
        httpdate::parse_http_date(text(RETRY_AFTER.as_str())?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    seconds("retry-after-ms", 0.001)
        .or_else(|| seconds(RETRY_AFTER.as_str(), 1.0))
        .or_else(until)
}

fn with_advice(status: StatusCode, said: &str) -> Message {
    let problem = msg!("analyst-model-status", code = status.as_u16(), said);
    match status.as_u16() {
        401 | 403 => msg!("analyst-check-key", problem),
        404 => msg!("analyst-check-url", problem),
        300..=399 => msg!("analyst-redirect", problem),
        _ => problem,
    }
}
