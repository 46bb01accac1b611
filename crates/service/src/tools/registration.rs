//! What an application says about a tool, and what it is shown of it afterwards.

use std::collections::BTreeMap;
use std::time::Duration;

use fumehood_types::{Risk, ToMessage, ToolDefinition, msg};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::backend::{Backend, Fault};
use super::endpoint::Endpoint;
use super::upstream::Upstream;
use super::{Tools, mcp};
use crate::Error;

const MAX_UPSTREAM_NAME_BYTES: usize = 256;
const TIME_TO_DESCRIBE: Duration = Duration::from_secs(30);

/// Give either `http` or `mcp`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolRegistration {
    /// For an MCP tool, the upstream's by default.
    description: Option<String>,
    /// A JSON Schema for the arguments. By default the MCP upstream's, or else any object.
    #[schema(value_type = Option<Object>)]
    parameters: Option<Map<String, Value>>,
    /// A tool that declares none needs approval, whatever its upstream says of it.
    risk: Option<Risk>,
    timeout_seconds: Option<f64>,
    http: Option<Endpoint>,
    mcp: Option<McpEndpoint>,
}

/// A server that speaks streamable HTTP.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct McpEndpoint {
    url: String,
    /// Sent with each request, and never shown again.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// The upstream's name for the tool, if that is another.
    tool: Option<String>,
}

/// A registered tool, without its credentials.
#[derive(Serialize, ToSchema)]
pub struct HostToolInfo {
    name: String,
    description: String,
    #[schema(value_type = Object)]
    parameters: Map<String, Value>,
    #[schema(required)]
    risk: Option<Risk>,
    #[schema(required)]
    timeout_seconds: Option<f64>,
    served_by: ServedBy,
    /// The URL's scheme, host and port. Null for a command.
    #[schema(required)]
    origin: Option<String>,
    header_names: Vec<String>,
    source: ToolSource,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ServedBy {
    Http,
    Mcp,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolSource {
    Api,
    /// The operator's file, which the API cannot change.
    Settings,
}

/// A tool that has been neither checked nor completed.
pub(super) struct Draft {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Option<Map<String, Value>>,
    pub risk: Option<Risk>,
    pub timeout_seconds: Option<f64>,
    pub backend: Backend,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Registered {
    pub definition: ToolDefinition,
    pub backend: Backend,
}

impl ToolRegistration {
    pub(super) fn into_draft(self, name: &str) -> Result<Draft, Error> {
        let backend = match (self.http, self.mcp) {
            (Some(endpoint), None) => Backend::Http(endpoint),
            (None, Some(McpEndpoint { url, headers, tool })) => Backend::Mcp {
                upstream: Upstream::Http(Endpoint { url, headers }),
                tool: tool.unwrap_or_else(|| name.to_owned()),
            },
            _ => return Err(unusable(name, msg!("tool-http-or-mcp"))),
        };
        Ok(Draft {
            name: name.to_owned(),
            description: self.description,
            parameters: self.parameters,
            risk: self.risk,
            timeout_seconds: self.timeout_seconds,
            backend,
        })
    }
}

impl Registered {
    pub fn into_info(self, source: ToolSource) -> HostToolInfo {
        let (definition, endpoint) = (self.definition, self.backend.endpoint());
        let header_names = endpoint.iter().flat_map(|endpoint| endpoint.headers.keys());
        HostToolInfo {
            name: definition.name,
            description: definition.description,
            parameters: definition.parameters,
            risk: definition.risk,
            timeout_seconds: definition.timeout_seconds,
            served_by: match self.backend {
                Backend::Http(_) => ServedBy::Http,
                Backend::Mcp { .. } => ServedBy::Mcp,
            },
            origin: endpoint.and_then(Endpoint::origin),
            header_names: header_names.cloned().collect(),
            source,
        }
    }
}

pub(super) fn unusable(name: &str, problem: impl ToMessage) -> Error {
    Error::Invalid(msg!("tool-unusable", name, problem))
}

impl Tools {
    /// An upstream is asked only now, so it cannot later change what people are shown.
    pub(super) async fn complete_tool(
        &self,
        tenant: &str,
        draft: Draft,
    ) -> Result<Registered, Error> {
        let (name, backend) = (&draft.name, draft.backend);
        if let Some(endpoint) = backend.endpoint() {
            endpoint
                .parse()
                .map_err(|problem| unusable(name, &problem))?;
        }
        let any_object = || Map::from_iter([("type".to_owned(), "object".into())]);
        let mut definition = ToolDefinition {
            name: name.clone(),
            description: draft.description.clone().unwrap_or_default(),
            parameters: draft.parameters.clone().unwrap_or_else(any_object),
            risk: draft.risk,
            timeout_seconds: draft.timeout_seconds,
        };
        self.check_definitions(&[&definition]).await?;
        if let Backend::Mcp { upstream, tool } = &backend {
            if tool.is_empty() || tool.len() > MAX_UPSTREAM_NAME_BYTES {
                let problem = msg!("tool-upstream-name", max = MAX_UPSTREAM_NAME_BYTES);
                return Err(unusable(name, &problem));
            }
            if draft.description.is_none() || draft.parameters.is_none() {
                let asking = mcp::describe(self, tenant, upstream, tool);
                let answer = tokio::time::timeout(TIME_TO_DESCRIBE, asking).await;
                let silent = || Err(Fault::Other(msg!("tool-silent")));
                let theirs = answer.unwrap_or_else(|_| silent()).map_err(|fault| {
                    let message = msg!("tool-not-described", name, fault = backend.explain(fault));
                    Error::Invalid(message)
                })?;
                let description = theirs.description.map(String::from);
                definition.description = draft.description.or(description).unwrap_or_default();
                definition.parameters = draft
                    .parameters
                    .unwrap_or_else(|| Map::clone(&theirs.input_schema));
                self.check_definitions(&[&definition]).await?;
            }
        }
        Ok(Registered {
            definition,
            backend,
        })
    }
}
