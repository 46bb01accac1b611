//! A call that a model makes itself. It is recorded as a run, so it waits, resumes, and is
//! followed and cancelled as one.

use std::sync::Arc;

use fumehood_types::{CallId, Risk, ToolDefinition};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{RunHandle, RunRequest, Runs, Submission};
use crate::{Caller, Error, ToolChoice};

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
pub(super) struct DirectCall {
    pub id: CallId,
    /// JSON text.
    pub arguments: String,
}

impl Runs {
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
        let submission = Submission {
            request,
            call: Some(DirectCall {
                id: CallId::generate(),
                arguments,
            }),
            main_variables: None,
        };
        self.take_in(caller, None, submission, idempotency_key)
            .await
    }
}
