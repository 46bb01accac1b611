//! Tool definitions for a model, and its tool calls.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use fumehood_http::{App, JsonBody, Problem, Query, Relayed};
use fumehood_service::{Caller, ToolChoice};
use fumehood_toolkit::{BuiltIn, Reply, Started, ToolFormat, Toolkit, ToolkitOptions, VendorCall};
use fumehood_types::RunResult;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::runs::accepted;
use crate::extract::{ForUser, Key, idempotency_key, one_user};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_tools, describe_tools))
        .routes(routes!(make_tool_call))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ToolsQuery {
    #[param(inline)]
    format: Option<ToolFormat>,
    profile: Option<String>,
    template: Option<String>,
    conversation: Option<String>,
    user: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ToolsRequest {
    format: Option<ToolFormat>,
    profile: Option<String>,
    template: Option<String>,
    conversation: Option<String>,
    user: Option<String>,
    /// As for a run.
    tools: Option<Vec<ToolChoice>>,
}

#[derive(Serialize, ToSchema)]
struct ModelTools {
    /// Ready to be the `tools` of a request to the model.
    #[schema(value_type = Vec<Object>)]
    tools: Vec<Value>,
}

/// Get tool definitions for a model
#[utoipa::path(get, path = "/v1/tools", tag = "models", params(ToolsQuery),
    responses((status = 200, description = "In the format that was asked for", body = ModelTools)),
)]
async fn list_tools(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ToolsQuery>,
) -> Result<Json<ModelTools>, Problem> {
    let request = ToolsRequest {
        format: query.format,
        profile: query.profile,
        template: query.template,
        conversation: query.conversation,
        user: query.user,
        tools: None,
    };
    define(&app, &caller, request).await
}

/// Get tool definitions, with the caller's own functions
#[utoipa::path(post, path = "/v1/tools", tag = "models", params(ForUser), request_body = Option<ToolsRequest>,
    responses(
        (status = 200, description = "In the format that was asked for", body = ModelTools),
        (status = 413, description = "The body is too large"),
    ),
)]
async fn describe_tools(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    JsonBody(mut request): JsonBody<ToolsRequest>,
) -> Result<Json<ModelTools>, Problem> {
    request.user = one_user(query.user, request.user)?;
    define(&app, &caller, request).await
}

async fn define(
    app: &App,
    caller: &Caller,
    request: ToolsRequest,
) -> Result<Json<ModelTools>, Problem> {
    let options = ToolkitOptions {
        built_in: BuiltIn::FOR_CHAT,
        tools: request.tools,
        profile: request.profile,
        template: request.template,
        user: request.user,
        conversation: request.conversation,
        ..ToolkitOptions::default()
    };
    let format = request.format.unwrap_or_default();
    let tools = Toolkit::new(&app.service, caller, options)
        .await?
        .definitions()
        .await?;
    let tools = tools.iter().map(|tool| format.definition(tool)).collect();
    Ok(Json(ModelTools { tools }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CallQuery {
    profile: Option<String>,
    template: Option<String>,
    /// With this, code runs in the conversation's default session.
    conversation: Option<String>,
    user: Option<String>,
    /// The most text in the message.
    #[param(minimum = 500, maximum = 1_000_000, default = 8000)]
    max_characters: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WrappedToolCall {
    #[schema(value_type = Object)]
    call: Box<RawValue>,
    /// As for a run. Functions that the caller serves need `background`.
    tools: Option<Vec<ToolChoice>>,
    /// Answer at once, and let the run go on.
    background: Option<bool>,
    /// Start nothing, and give this run's message.
    run_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the body")]
enum ToolCallBody {
    /// A tool call as the model's vendor gave it, with all its other fields.
    Alone {
        r#type: String,
    },
    Wrapped(WrappedToolCall),
}

impl WrappedToolCall {
    fn parse(body: Box<RawValue>) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Wrapper {
            #[expect(dead_code, reason = "only its presence matters")]
            call: IgnoredAny,
        }
        if serde_json::from_str::<Wrapper>(body.get()).is_ok() {
            let mut reader = serde_json::Deserializer::from_str(body.get());
            return serde_path_to_error::deserialize(&mut reader)
                .map_err(|error| Problem::invalid(error.to_string()));
        }
        Ok(Self {
            call: body,
            tools: None,
            background: None,
            run_id: None,
        })
    }
}

/// Carry out a model's tool call
#[utoipa::path(post, path = "/v1/tool-calls", tag = "models",
    request_body(content = ToolCallBody, example = json!({
        "id": "call_1", "type": "function",
        "function": {"name": "run_python", "arguments": "{\"code\": \"6 * 7\"}"},
    })),
    params(CallQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 200, description = "The tool message, in the format of the call", body = Object,
            headers(("Fumehood-Run" = String, description = "The run's id, if there was one"))),
        (status = 202, description = "The run goes on in the background, or awaits approval", body = RunResult),
        (status = 409, description = "The conversation's session is paused, or held by another process"),
        (status = 413, description = "The body is too large"),
        (status = 422, description = "The start-up script failed, or the idempotency key was used with another request"),
        (status = 429, description = "The queue is full, or there are too many sessions"),
        (status = 503, description = "The server is shutting down"),
    ),
)]
async fn make_tool_call(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<CallQuery>,
    headers: HeaderMap,
    relayed: Option<Extension<Relayed>>,
    JsonBody(body): JsonBody<Box<RawValue>>,
) -> Result<Response, Problem> {
    let request = WrappedToolCall::parse(body)?;
    let vendor = VendorCall::parse(&request.call)?;
    let options = ToolkitOptions {
        built_in: BuiltIn::FOR_CHAT,
        tools: request.tools,
        profile: query.profile,
        template: query.template,
        user: query.user.clone(),
        conversation: query.conversation,
        max_characters: query.max_characters,
        ..ToolkitOptions::default()
    };
    let toolkit = Toolkit::new(&app.service, &caller, options).await?;
    if request.run_id.is_none() {
        toolkit.require_home(relayed.is_some()).await?;
    }
    let result = if let Some(id) = &request.run_id {
        let run = app.runs.get(&caller, query.user.as_deref(), id).await?;
        run.current()?
    } else {
        let in_background = request.background == Some(true);
        let started = toolkit.start(&vendor.call, in_background, idempotency_key(&headers)?);
        match started.await? {
            Started::Run(run) if in_background => return Ok(accepted(&*run.current()?)),
            Started::Run(run) => run.finished_or_asking(None).await?,
            Started::Done(reply) => return Ok(message(&vendor, &reply)),
            Started::Command(..) => unreachable!("a chat's tools start no commands"),
        }
    };
    Ok(if result.status.is_finished() {
        message(&vendor, &toolkit.reply(&result).await)
    } else {
        accepted(&result)
    })
}

fn message(vendor: &VendorCall, reply: &Reply) -> Response {
    let run = reply
        .run_id
        .as_ref()
        .map(|id| [("fumehood-run", id.to_string())]);
    (run, Json(vendor.message(reply))).into_response()
}
