//! Adds to the handlers' own descriptions what is true of all of them.

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Fumehood",
        description = "Runs model-written code in an isolated sandbox."
    ),
    components(schemas(Problem))
)]
pub(crate) struct Base;

const WITH_KEY: [(&str, &str); 4] = [
    ("400", "The request is malformed"),
    ("401", "The key is missing, unknown or revoked"),
    (
        "403",
        "The key lacks the role or profile, or the file is held for review",
    ),
    ("507", "The data folder's disk is full"),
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
    for path in values(&mut document["paths"]) {
        for operation in values(path) {
            let needs_key = operation.get("security").is_none();
            let Some(responses) = operation["responses"].as_object_mut() else {
                continue;
            };
            for (status, description) in WITH_KEY.into_iter().filter(|_| needs_key).chain(ALWAYS) {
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
