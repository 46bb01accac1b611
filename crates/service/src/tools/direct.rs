//! A call that a model makes itself. It is recorded as a run, so it waits, resumes, and is
//! followed and cancelled as one.

use std::sync::Arc;
use std::time::Instant;

use fumehood_policy::Profile;
use fumehood_types::{CallId, Risk, RunResult, Status, ToolDefinition};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::calling::status_of;
use super::{HostTool, ToolChoice, arguments};
use crate::artifacts::Checker;
use crate::runs::{LiveRun, Order, Plan};
use crate::{Caller, Error, RunHandle, RunRequest, Service};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CallRequest {
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Box<RawValue>>,
    /// Makes this a function that the caller serves.
    pub definition: Option<ServedFunction>,
    pub profile: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub background: Option<bool>,
    pub stream: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServedFunction {
    pub description: String,
    #[schema(value_type = Option<Object>)]
    pub parameters: Option<Map<String, Value>>,
    pub risk: Option<Risk>,
    pub timeout_seconds: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DirectCall {
    pub id: CallId,
    /// JSON text.
    pub arguments: String,
}

impl Service {
    pub async fn call_host_tool(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        request: CallRequest,
        idempotency_key: Option<&str>,
    ) -> Result<RunHandle, Error> {
        let CallRequest {
            arguments,
            definition,
            profile,
            user,
            conversation,
            background,
            stream,
        } = request;
        let tool = match definition {
            None => ToolChoice::Registered(name.to_owned()),
            Some(ServedFunction {
                description,
                parameters,
                risk,
                timeout_seconds,
            }) => ToolChoice::Served(ToolDefinition {
                name: name.to_owned(),
                description,
                parameters: parameters.unwrap_or_default(),
                risk,
                timeout_seconds,
            }),
        };
        let request = RunRequest {
            tools: Some(vec![tool]),
            profile,
            user,
            conversation,
            background,
            stream,
            ..RunRequest::default()
        };
        let arguments = arguments.map_or_else(|| "{}".to_owned(), |text| text.get().to_owned());
        let order = Order {
            request,
            call: Some(DirectCall {
                id: CallId::generate(),
                arguments,
            }),
            main_variables: None,
        };
        self.place_order(caller, None, order, idempotency_key).await
    }

    pub(crate) async fn check_direct_call(
        &self,
        profile: &Profile,
        tool: &HostTool,
        call: &DirectCall,
    ) -> Result<Value, Error> {
        let invalid = |failure: fumehood_types::ToolFailure| Error::Invalid(failure.message);
        let arguments = arguments::parse(&call.arguments, &profile.tools).map_err(invalid)?;
        let _turn = self.schema_checks.acquire().await;
        self.validate_arguments(
            &mut Checker::new(&self.engine),
            &tool.definition,
            &arguments,
        )
        .await?
        .map_err(invalid)?;
        Ok(arguments)
    }

    pub(crate) async fn make_direct_call(
        &self,
        plan: &Plan,
        live: &LiveRun,
        result: &mut RunResult,
    ) {
        let Some((tool, id, arguments)) = &plan.call else {
            return;
        };
        let started = Instant::now();
        let outcome = live
            .cancel
            .run_until_cancelled(self.invoke(plan, live, tool, id.clone(), arguments.clone()))
            .await;
        result.duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        // JSON has line breaks only between its tokens, and an event must be one line.
        match outcome.map(|outcome| {
            outcome.map(|text| RawValue::from_string(text.replace(['\r', '\n'], " ")))
        }) {
            Some(Ok(Ok(value))) => (result.status, result.value) = (Status::Success, Some(value)),
            Some(Ok(Err(error))) => result.fail(
                Status::Error,
                "ToolError",
                format!("The tool's result is not JSON: {error}."),
            ),
            Some(Err(failure)) => result.fail(status_of(&failure), "ToolError", failure.message),
            None => result.fail(
                Status::Cancelled,
                "Cancelled",
                "The call was cancelled. It may still have had its effect.",
            ),
        }
    }
}
