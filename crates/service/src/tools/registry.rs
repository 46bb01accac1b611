//! A tenant's registered tools, and how each is served.

use fumehood_types::{ToolCall, ToolFailure};
use serde::Serialize;

use super::HostTool;
use crate::{Error, Service};

/// Where a tool is served. Its serialised form is hashed into approvals, and never shown.
#[derive(Clone, Serialize)]
pub(crate) enum Backend {}

impl Service {
    /// In order of name.
    pub(crate) async fn registered_tools(&self, _tenant: &str) -> Result<Vec<HostTool>, Error> {
        Ok(Vec::new())
    }

    /// Makes the call exactly once, and returns its value as JSON text of at most `max_bytes`.
    /// The future is dropped when time runs out.
    pub(crate) async fn call_backend(
        &self,
        backend: &Backend,
        _call: &ToolCall,
        _max_bytes: usize,
    ) -> Result<String, ToolFailure> {
        match *backend {}
    }
}
