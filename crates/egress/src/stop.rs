//! Why a request went no further, and how the code is told.

use fumehood_policy::network::Refusal;
use fumehood_types::{Message, ToMessage, msg};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};

use crate::body::{Outgoing, text};

const RULE_HEADER: &str = "fumehood-refused";

/// Each text goes into the sandbox.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub(crate) enum Stop {
    Refused(Refusal),
    TimedOut(Refusal),
    Malformed(Message),
    Failed(Message),
}

impl ToMessage for Stop {
    fn to_message(&self) -> Message {
        match self {
            Self::Refused(refusal) | Self::TimedOut(refusal) => refusal.into(),
            Self::Malformed(message) | Self::Failed(message) => message.clone(),
        }
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Stop {
    /// `action` completes "could not".
    pub fn failed(action: impl ToMessage, cause: impl std::fmt::Display) -> Self {
        Self::Failed(msg!("common-could-not", action, cause))
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) | Self::TimedOut(refusal) => Some(refusal),
            Self::Malformed(_) | Self::Failed(_) => None,
        }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::Refused(_) => StatusCode::FORBIDDEN,
            Self::TimedOut(_) => StatusCode::GATEWAY_TIMEOUT,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::Failed(_) => StatusCode::BAD_GATEWAY,
        }
    }

    /// The reason phrase repeats the body, since clients show nothing else of a failed CONNECT.
    pub fn response(&self) -> Response<Outgoing> {
        let message = format!("Fumehood: {self}");
        let mut response = Response::new(text(format!("{message}.\n")));
        *response.status_mut() = self.status();
        let headers = response.headers_mut();
        let plain_text = HeaderValue::from_static("text/plain; charset=utf-8");
        headers.insert(CONTENT_TYPE, plain_text);
        if let Some(Ok(rule)) = self.refusal().map(|refusal| refusal.rule.parse()) {
            headers.insert(RULE_HEADER, rule);
        }
        if let Ok(phrase) = ReasonPhrase::try_from(message) {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}
