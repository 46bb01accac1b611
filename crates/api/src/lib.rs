//! The native API. Each handler's annotation is its part of the OpenAPI document.

mod activity;
mod analyses;
mod approvals;
mod audit;
mod calls;
mod check;
mod cookie;
mod extract;
mod files;
mod host_tools;
mod links;
mod models;
mod openapi;
mod operations;
mod profiles;
mod review;
mod runs;
mod sessions;
mod sign_in;
mod stream;
mod tables;
mod templates;
mod upload;

use std::sync::Arc;

use axum::routing::get;
use axum::{Extension, Router};
use bytes::Bytes;
use fumehood_analyst::Analyst;
use fumehood_http::App;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use crate::cookie::keep_private;
use crate::openapi::Base;
pub use crate::sign_in::sign_in_url;

pub fn routes(analyst: Arc<Analyst>) -> serde_json::Result<Router<App>> {
    let (router, document) = documented_routes(analyst).split_for_parts();
    let document = Bytes::from(openapi::complete(document)?);
    let describe = async || ([("content-type", "application/json")], document);
    Ok(router.route("/openapi.json", get(describe)))
}

fn documented_routes(analyst: Arc<Analyst>) -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(runs::create_run, runs::list_runs))
        .routes(routes!(runs::get_run))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(stream::follow_run))
        .routes(routes!(check::check_code))
        .routes(routes!(files::upload_file, files::list_files))
        .routes(routes!(files::get_file, files::delete_file))
        .routes(routes!(files::download_file))
        .routes(routes!(files::download_original))
        .routes(routes!(files::download_thumbnail))
        .routes(routes!(files::accept_file))
        .routes(routes!(tables::inspect_table))
        .routes(routes!(links::create_link))
        .routes(routes!(links::follow_link))
        .routes(routes!(review::list_held_files))
        .routes(routes!(review::review_file))
        .routes(routes!(review::release_file))
        .routes(routes!(audit::list_audit_entries))
        .routes(routes!(audit::export_audit_entries))
        .routes(routes!(audit::erase_user))
        .routes(routes!(operations::liveness))
        .routes(routes!(operations::readiness))
        .routes(routes!(operations::metrics))
        .routes(routes!(operations::doctor))
        .routes(routes!(templates::list_templates))
        .merge(analyses::routes().route_layer(Extension(analyst)))
        .merge(approvals::routes())
        .merge(calls::routes())
        .merge(host_tools::routes())
        .merge(models::routes())
        .merge(profiles::routes())
        .merge(sessions::routes())
        .merge(sign_in::routes())
        .merge(activity::routes())
}
