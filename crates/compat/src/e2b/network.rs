//! A sandbox's own network rules, which narrow those of its profile.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::put;
use fumehood_http::App;
use fumehood_types::{FilterAction, FilterRule, NetworkFilter, SessionInfo};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Fields, Owned};
use super::failure::Failure;
use super::unsupported::{UnknownFields, refuse_unknown};

/// E2B's way to say all traffic.
const EVERYWHERE: &str = "0.0.0.0/0";

pub(super) fn routes() -> Router<App> {
    Router::new().route("/sandboxes/{id}/network", put(replace))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Network {
    pub allow_public_traffic: Option<bool>,
    allow_out: Option<Vec<String>>,
    deny_out: Option<Vec<String>>,
    #[serde(rename = "allow_internet_access")]
    allow_internet_access: Option<bool>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Network {
    /// What is allowed prevails over what is denied. `None` leaves the profile's rules as they are.
    pub fn filter(&self) -> Result<Option<NetworkFilter>, Failure> {
        refuse_unknown(&self.unknown, &[])?;
        let allowed = self
            .allow_out
            .iter()
            .flatten()
            .map(|target| (FilterAction::Allow, target));
        let denied = self.deny_out.iter().flatten();
        let is_closed = self.allow_internet_access == Some(false)
            || denied.clone().any(|target| target == EVERYWHERE);
        let denied = denied
            .filter(|_| !is_closed)
            .map(|target| (FilterAction::Deny, target));
        let rules = allowed.chain(denied).map(|(action, target)| FilterRule {
            action,
            target: target.clone(),
            ports: Vec::new(),
        });
        let filter = NetworkFilter {
            rules: rules.collect(),
            otherwise: if is_closed {
                FilterAction::Deny
            } else {
                FilterAction::Allow
            },
        };
        Ok(Some(filter).filter(|filter| *filter != NetworkFilter::default()))
    }
}

pub(super) fn describe(info: &SessionInfo, is_private: bool) -> Value {
    let filter = info.network_filter.clone().unwrap_or_default();
    let targets = |action: FilterAction| -> Vec<_> {
        let rules = filter.rules.iter().filter(|rule| rule.action == action);
        rules.map(|rule| rule.target.as_str()).collect()
    };
    let mut denied = targets(FilterAction::Deny);
    denied.extend((filter.otherwise == FilterAction::Deny).then_some(EVERYWHERE));
    json!({"allowPublicTraffic": !is_private, "allowOut": targets(FilterAction::Allow), "denyOut": denied})
}

async fn replace(
    Owned(sandbox): Owned,
    Fields(wanted): Fields<Network>,
) -> Result<StatusCode, Failure> {
    if wanted.allow_public_traffic.is_some() {
        return Err(Failure::unsupported("changing allowPublicTraffic"));
    }
    if sandbox.session.info().allow_network == Some(false) {
        let message = "this sandbox was created without internet access, and stays so. To change that later, create one that denies 0.0.0.0/0";
        return Err(Failure::new(StatusCode::CONFLICT, message));
    }
    let rules = wanted.filter()?.unwrap_or_default();
    sandbox
        .session
        .change_network_filter(|filter| *filter = rules)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
