//! Adds to the handlers' own descriptions what is true of all of them.

use fumehood_http::Problem;
use fumehood_types::ToolCall;
use serde_json::{Value, json};
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Fumehood",
        description = "Runs model-written code in an isolated sandbox."
    ),
    components(schemas(Problem, ToolCall))
)]
pub(crate) struct Base;

const WITH_KEY: [(&str, &str); 4] = [
    ("400", "The request is malformed"),
    ("401", "The key is missing, unknown or revoked"),
    (
        "403",
        "The key lacks the role or profile, the profile refuses it, a person denied it, or the file is held for review",
    ),
    ("507", "The data folder's disk is full"),
];
const IN_A_SESSION: [(&str, &str); 6] = [
    (
        "409",
        "The session is paused or busy, or the change cannot be made",
    ),
    ("410", "The session has expired"),
    ("413", "The body is too large, or the workspace is full"),
    (
        "422",
        "The start-up script failed, or the idempotency key was used with another request",
    ),
    ("429", "A limit on runs, commands or watches is reached"),
    ("503", "The server is shutting down"),
];
const ALWAYS: [(&str, &str); 2] = [
    (
        "404",
        "It does not exist, has expired, or belongs to another owner",
    ),
    ("500", "Fumehood failed"),
];

/// Gives every operation its security scheme and its common errors. An error is a problem document.
pub(crate) fn complete(document: utoipa::openapi::OpenApi) -> serde_json::Result<Vec<u8>> {
    let mut document = serde_json::to_value(document)?;
    document["components"]["securitySchemes"] =
        json!({"key": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"key": []}]);
    for (route, path) in document["paths"].as_object_mut().into_iter().flatten() {
        let in_session = IN_A_SESSION
            .into_iter()
            .filter(|_| route.starts_with("/v1/sessions/"));
        for operation in values(path) {
            let needs_key = operation.get("security").is_none();
            let Some(responses) = operation["responses"].as_object_mut() else {
                continue;
            };
            for (status, description) in WITH_KEY
                .into_iter()
                .filter(|_| needs_key)
                .chain(in_session.clone())
                .chain(ALWAYS)
            {
                responses
                    .entry(status)
                    .or_insert_with(|| json!({"description": description}));
            }
            for (_, response) in responses
                .iter_mut()
                .filter(|(status, _)| status.as_str() >= "400")
            {
                response["content"] = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
            }
        }
    }
    serde_json::to_vec(&document)
}

fn values(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut())
}
