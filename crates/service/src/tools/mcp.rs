//! A tool that an upstream MCP server serves.

use fumehood_types::{ToolCall, msg};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Tool};
use serde_json::{Map, Value, json};

use super::Tools;
use super::backend::{Fault, caller_of};
use super::upstream::{MAX_PAGES, Route, Upstream, transport_fault};

/// A message may hold its value twice, and once of those as escaped text.
const MESSAGE_TO_VALUE: usize = 4;
/// What the default profile needs, so that most calls and listings share one connection.
const MIN_MESSAGE_BYTES: usize = 32 << 20;
const MAX_NAMES_SUGGESTED: usize = 30;

fn route(tenant: &str, upstream: &Upstream, max_value_bytes: usize) -> Route {
    Route {
        tenant: tenant.to_owned(),
        upstream: upstream.clone(),
        max_message_bytes: MIN_MESSAGE_BYTES.max(MESSAGE_TO_VALUE * max_value_bytes),
    }
}

pub(super) async fn describe(
    registry: &Tools,
    tenant: &str,
    upstream: &Upstream,
    name: &str,
) -> Result<Tool, Fault> {
    let route = route(tenant, upstream, 0);
    let connection = registry.connections.get(&route, &registry.clients).await?;
    let listed = connection.list_all_tools_with_max_pages(MAX_PAGES).await;
    let tools = listed
        .map_err(|error| fault(registry, &route, error))?
        .items;
    let found = tools.iter().find(|tool| tool.name == name);
    found.cloned().ok_or_else(|| {
        let names = tools
            .iter()
            .take(MAX_NAMES_SUGGESTED)
            .map(|tool| &*tool.name);
        let names = fumehood_policy::in_words(names);
        msg!("tool-not-upstream", name, names).into()
    })
}

pub(super) async fn call(
    registry: &Tools,
    upstream: &Upstream,
    name: &str,
    call: &ToolCall,
    max_bytes: usize,
) -> Result<String, Fault> {
    let route = route(&call.owner.tenant, upstream, max_bytes);
    let connection = registry.connections.get(&route, &registry.clients).await?;
    let mut request = CallToolRequestParams::new(name.to_owned());
    request.arguments = call.arguments.as_object().cloned();
    let meta = [
        ("fumehood/caller".to_owned(), caller_of(call)),
        ("fumehood/call_id".to_owned(), json!(call.id)),
    ];
    request.meta = Some(Map::from_iter(meta).into());
    // Any further round would send the call again.
    match connection.call_tool_once(request).await {
        Ok(CallToolResponse::Complete(result)) => Ok(value_of(result)?.to_string()),
        Ok(_) => Err(Fault::Other(msg!("tool-asked-for-input"))),
        Err(error) => Err(fault(registry, &route, error)),
    }
}

/// Unless the server itself answered, the next call starts with a new connection.
fn fault(registry: &Tools, route: &Route, error: ServiceError) -> Fault {
    if !matches!(error, ServiceError::McpError(_)) {
        registry.connections.forget(&route.tenant, &route.upstream);
    }
    match error {
        ServiceError::McpError(error) => error.message.into_owned().into(),
        ServiceError::ResponseTooLarge { .. } => Fault::TooLarge,
        ServiceError::TransportSend(error) => transport_fault(&error),
        ServiceError::TransportClosed => Fault::Other(msg!("tool-closed")),
        other => other.to_string().into(),
    }
}

fn value_of(result: CallToolResult) -> Result<Value, Fault> {
    if result.is_error == Some(true) {
        let texts = result.content.iter().filter_map(ContentBlock::as_text);
        let texts: Vec<_> = texts.map(|block| block.text.as_str()).collect();
        return Err(texts.join("\n").into());
    }
    Ok(match (result.structured_content, &result.content[..]) {
        (Some(value), _) => value,
        (None, []) => Value::Null,
        (None, [only]) => block_value(only),
        (None, blocks) => blocks.iter().map(block_value).collect(),
    })
}

/// Servers without structured results write their data as text.
fn block_value(block: &ContentBlock) -> Value {
    let Some(block) = block.as_text() else {
        return json!(block);
    };
    match serde_json::from_str(&block.text) {
        Ok(data @ (Value::Object(_) | Value::Array(_))) => data,
        _ => block.text.as_str().into(),
    }
}
