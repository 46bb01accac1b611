//! What the front doors that speak HTTP share.

mod body;
pub mod download;
mod extract;
pub mod form;
pub mod forward;
mod json;
mod problem;
mod reroute;

use std::ops::Deref;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, header};
use fumehood_service::Service;

pub use crate::body::body_chunks;
pub use crate::extract::{KeyOnly, Query, Segment, bearer, header_text, segments};
pub use crate::json::{JsonBody, MAX_BODY_BYTES, parse_json, read_body};
pub use crate::problem::Problem;
pub use crate::reroute::{Relayed, Reroute, mark_if_rerouted};

/// The state of every route.
#[derive(Clone)]
pub struct App {
    pub service: Arc<Service>,
    /// How browsers reach this server, if not by the `Host` that a client sends.
    pub public_url: Option<Arc<str>>,
}

impl App {
    /// Where a link that this request asks for begins.
    pub fn base_url(&self, headers: &HeaderMap) -> String {
        let host = || header_text(headers, header::HOST).map(|host| format!("http://{host}"));
        let public = self.public_url.as_deref().map(str::to_owned);
        public.or_else(host).unwrap_or_default()
    }
}

impl Deref for App {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

/// For a request that creates something unless it exists.
pub fn created_or_ok(is_new: bool) -> StatusCode {
    if is_new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    }
}
