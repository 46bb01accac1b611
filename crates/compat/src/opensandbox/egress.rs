//! A sandbox's egress rules, which are its session's network filter.

use std::collections::HashSet;

use axum::Json;
use fumehood_http::Problem;
use fumehood_types::{FilterAction, FilterRule, NetworkFilter};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Admitted;
use super::list::JsonList;

const EVERY_HOST: &str = "*";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Policy {
    default_action: Option<FilterAction>,
    egress: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    action: FilterAction,
    target: Option<String>,
    ports: Option<Vec<u16>>,
}

fn read_rules(rules: Vec<Rule>) -> Result<Vec<FilterRule>, Problem> {
    let read = |rule: Rule| {
        let ports = rule.ports.unwrap_or_default();
        let target = rule
            .target
            .or((!ports.is_empty()).then(|| EVERY_HOST.into()));
        Ok(FilterRule {
            action: rule.action,
            target: target.ok_or_else(|| Problem::invalid("a rule needs a target or ports"))?,
            ports,
        })
    };
    rules.into_iter().map(read).collect()
}

impl Policy {
    /// An empty policy refuses nothing, and any other denies by default.
    pub fn into_filter(self) -> Result<NetworkFilter, Problem> {
        let rules = read_rules(self.egress.unwrap_or_default())?;
        let implied = if rules.is_empty() {
            FilterAction::Allow
        } else {
            FilterAction::Deny
        };
        Ok(NetworkFilter {
            rules,
            otherwise: self.default_action.unwrap_or(implied),
        })
    }
}

fn describe(filter: &NetworkFilter) -> Json<Value> {
    let describe_rule = |rule: &FilterRule| match (rule.target.as_str(), &rule.ports[..]) {
        (target, []) => json!({"action": rule.action, "target": target}),
        (EVERY_HOST, ports) => json!({"action": rule.action, "ports": ports}),
        (target, ports) => json!({"action": rule.action, "target": target, "ports": ports}),
    };
    let egress: Vec<_> = filter.rules.iter().map(describe_rule).collect();
    Json(json!({
        "status": "ok",
        "reason": "These rules narrow those of the server's profile, and cannot widen them.",
        "policy": {"defaultAction": filter.otherwise, "egress": egress},
    }))
}

pub(super) async fn get(Admitted(session): Admitted) -> Json<Value> {
    describe(&session.info().network_filter.unwrap_or_default())
}

/// New rules come first, and replace those for the same target and ports.
pub(super) async fn merge(
    Admitted(session): Admitted,
    JsonList(rules): JsonList<Rule>,
) -> Result<Json<Value>, Problem> {
    let rules = read_rules(rules)?;
    let changed = session.change_network_filter(|filter| {
        let mut seen = HashSet::new();
        filter.rules.splice(..0, rules);
        let is_first =
            |rule: &FilterRule| seen.insert((rule.target.to_lowercase(), rule.ports.clone()));
        filter.rules.retain(is_first);
    });
    Ok(describe(&changed.await?))
}

pub(super) async fn remove(
    Admitted(session): Admitted,
    JsonList(targets): JsonList<String>,
) -> Result<Json<Value>, Problem> {
    let targets: HashSet<_> = targets.iter().map(|each| each.to_lowercase()).collect();
    let changed = session.change_network_filter(|filter| {
        filter
            .rules
            .retain(|rule| !targets.contains(&rule.target.to_lowercase()));
    });
    Ok(describe(&changed.await?))
}
