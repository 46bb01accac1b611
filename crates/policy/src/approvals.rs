//! When a person is asked.

use std::time::Duration;

use fumehood_types::{Message, Risk, ToolDefinition, msg, word};
use serde::Deserialize;

use crate::limits::{LONGEST_SECONDS, within};
use crate::{Error, Words, in_words};

/// `[profiles.NAME.approvals]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ApprovalSettings {
    runs: Option<RunApproval>,
    plans: Option<bool>,
    each_call: Option<bool>,
    automatic_risks: Option<Words>,
    automatic_tools: Option<Words>,
    expire_seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunApproval {
    Never,
    /// A run that can reach a tool that needs approval.
    WithTools,
    Always,
}

#[derive(Clone, Debug)]
pub struct ApprovalRules {
    pub runs: RunApproval,
    /// Whether each analysis waits for approval of its plan.
    pub plans: bool,
    each_call: Option<bool>,
    automatic_risks: Vec<Risk>,
    automatic_tools: Vec<String>,
    pub expire_after: Duration,
}

impl Default for ApprovalRules {
    fn default() -> Self {
        Self {
            runs: RunApproval::Never,
            plans: false,
            each_call: None,
            automatic_risks: vec![Risk::ReadOnly],
            automatic_tools: Vec::new(),
            expire_after: Duration::from_hours(1),
        }
    }
}

impl ApprovalRules {
    pub(crate) fn with(mut self, settings: &ApprovalSettings) -> Result<Self, Error> {
        self.runs = settings.runs.unwrap_or(self.runs);
        self.plans = settings.plans.unwrap_or(self.plans);
        self.each_call = settings.each_call.or(self.each_call);
        if let Some(risks) = &settings.automatic_risks {
            self.automatic_risks = risks.parse("approvals.automatic_risks")?;
        }
        if let Some(Words(names)) = &settings.automatic_tools {
            self.automatic_tools.clone_from(names);
        }
        if let Some(seconds) = settings.expire_seconds {
            self.expire_after =
                Duration::from_secs_f64(within("expire_seconds", seconds, 0.1, LONGEST_SECONDS)?);
        }
        let mistake = if self.automatic_risks.contains(&Risk::Irreversible) {
            msg!("setting-irreversible")
        } else if self.runs == RunApproval::Never && self.each_call == Some(false) {
            msg!("setting-nothing-asks")
        } else {
            return Ok(self);
        };
        Err(Error::Invalid(mistake))
    }

    /// Otherwise the approval of a run covers its calls. It cannot cover those of code that
    /// reached the same session unapproved.
    pub fn asks_for_each_call(&self, is_beside_unseen_code: bool) -> bool {
        self.each_call.unwrap_or(self.runs == RunApproval::Never) || is_beside_unseen_code
    }

    pub fn asks_about(&self, tool: &ToolDefinition) -> bool {
        let is_listed = self.automatic_tools.contains(&tool.name)
            || tool
                .risk
                .is_some_and(|risk| self.automatic_risks.contains(&risk));
        !is_listed || tool.risk == Some(Risk::Irreversible)
    }

    pub fn asks_before_run<'a>(
        &self,
        mut reachable: impl Iterator<Item = &'a ToolDefinition>,
    ) -> bool {
        match self.runs {
            RunApproval::Never => false,
            RunApproval::WithTools => reachable.any(|tool| self.asks_about(tool)),
            RunApproval::Always => true,
        }
    }

    pub(crate) fn describe(&self) -> Vec<Message> {
        let runs = match self.runs {
            RunApproval::Never => msg!("profile-no-approval"),
            RunApproval::WithTools => msg!("profile-approval-with-tools"),
            RunApproval::Always => msg!("profile-approval-always"),
        };
        let calls = if self.asks_for_each_call(false) {
            msg!("profile-calls-wait")
        } else {
            msg!("profile-calls-covered")
        };
        let risks = self
            .automatic_risks
            .iter()
            .map(|risk| msg!("profile-risk-tools", risk = word(risk)));
        vec![
            if self.plans {
                msg!("profile-approval-of-plans", runs)
            } else {
                runs
            },
            msg!(
                "profile-automatic-tools",
                tools = in_words(risks.chain(self.automatic_tools.iter().map(Message::from))),
                calls
            ),
            msg!("profile-irreversible"),
            msg!(
                "profile-approval-expiry",
                seconds = self.expire_after.as_secs_f64()
            ),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(settings: serde_json::Value) -> Result<ApprovalRules, Error> {
        ApprovalRules::default().with(&serde_json::from_value(settings).unwrap())
    }

    #[test]
    fn only_a_listed_tool_passes_and_never_an_irreversible_one() {
        let rules = rules(serde_json::json!({"automatic_tools": ["listed"]})).unwrap();
        for (name, risk, asks) in [
            ("other", Some("read_only"), false),
            ("other", Some("sensitive"), true),
            ("other", None, true),
            ("listed", Some("side_effect"), false),
            ("listed", Some("irreversible"), true),
        ] {
            let tool =
                serde_json::from_value(serde_json::json!({"name": name, "risk": risk})).unwrap();
            assert_eq!(rules.asks_about(&tool), asks, "{name} {risk:?}");
        }
    }

    #[test]
    fn no_setting_turns_every_question_off() {
        assert!(rules(serde_json::json!({"each_call": false})).is_err());
        assert!(rules(serde_json::json!({"automatic_risks": "irreversible"})).is_err());
    }
}
