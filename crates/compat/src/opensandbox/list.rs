//! A body that is a JSON array.

use axum::extract::{FromRequest, Request};
use fumehood_http::{Problem, read_body};
use serde::de::DeserializeOwned;

pub(super) struct JsonList<T>(pub Vec<T>);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonList<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let list = serde_json::from_slice(&read_body(request).await?);
        list.map(Self)
            .map_err(|error| Problem::invalid(format!("the body must be a JSON array: {error}")))
    }
}
