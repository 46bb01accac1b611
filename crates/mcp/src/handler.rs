//! Answers one client's requests.

use std::sync::Arc;

use fumehood_toolkit::{ModelCall, ModelTool, Toolkit};
use futures_util::future::{BoxFuture, Shared};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::calls::Follower;
use super::http::{HangUp, Session};
use super::suspended::Suspended;

const INSTRUCTIONS: &str = "Fumehood runs code in an isolated sandbox. Use it to calculate, analyse data and draw charts. Its files are not those of the user's computer.";

#[derive(Clone)]
pub(super) struct Handler {
    pub toolkit: Shared<BoxFuture<'static, Result<Arc<Toolkit>, String>>>,
    pub suspended: Arc<Suspended>,
    /// Whether only a protocol session can tell this client from others with the same key.
    pub prefers_sessions: bool,
    /// Lasts as long as the protocol session that this handler serves.
    pub session: Option<Arc<Session>>,
}

impl Handler {
    async fn toolkit(&self) -> Result<Arc<Toolkit>, ErrorData> {
        self.toolkit.clone().await.map_err(internal)
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut follower = Follower::new(context, &self.suspended);
        let toolkit = follower.with_progress(self.toolkit()).await?;
        if let Some(state) = &request.request_state {
            return follower
                .resume(&toolkit, state, request.input_responses)
                .await;
        }
        let call = ModelCall {
            name: request.name.into_owned(),
            arguments: serde_json::Value::from(request.arguments).to_string(),
        };
        if let Some(unknown) = toolkit.lacks(&call.name).await.map_err(internal)? {
            return Err(ErrorData::invalid_params(unknown.to_string(), None));
        }
        Ok(follower.follow(toolkit.begin(call)).await)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fumehood", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    /// A client that speaks both kinds of protocol falls back to a session if offered nothing else.
    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let mut versions = ProtocolVersion::KNOWN_VERSIONS.to_vec();
        versions.retain(|version| version.has_initialize() || !self.prefers_sessions);
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self
            .toolkit()
            .await?
            .definitions()
            .await
            .map_err(internal)?;
        Ok(ListToolsResult {
            // The descriptions name the caller's own files.
            ttl_ms: Some(0),
            cache_scope: Some(CacheScope::Private),
            ..ListToolsResult::with_all_items(tools.into_iter().map(tool).collect())
        })
    }

    /// Dropping the call cancels whatever it started.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // Without a protocol session, hanging up is how a client cancels.
        let hang_up = HangUp::of(&context).filter(|_| self.session.is_none());
        let hang_up = hang_up.unwrap_or_default();
        let call = hang_up.run_until_cancelled(self.call(request, &context));
        let answer = context
            .ct
            .run_until_cancelled(Box::pin(call))
            .await
            .flatten();
        answer.unwrap_or_else(|| Err(internal("the call was cancelled")))
    }
}

fn tool(tool: ModelTool) -> Tool {
    let effects = tool.effects;
    let annotations = ToolAnnotations::new()
        .read_only(!effects.changes)
        .destructive(effects.destroys)
        .idempotent(effects.is_repeatable)
        .open_world(effects.reaches_out);
    Tool::new(tool.name, tool.description, tool.parameters).with_annotations(annotations)
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
