//! A request for approval as a form, and the person's answer as a decision.

use fumehood_service::DecisionRequest;
use fumehood_service::approvals::shown;
use fumehood_types::{Approval, Decision, Locale, Subject, from_word};
use rmcp::model::{ElicitRequest, ElicitResult, ElicitationAction};
use serde_json::{Value, json};

/// Nobody is asked about what they cannot be shown whole, and clients limit a message's size.
const MAX_QUESTION_BYTES: usize = 256 * 1024;
const MAX_REASON_CHARACTERS: usize = 500;

pub(super) fn question(approval: &Approval) -> Option<ElicitRequest> {
    let message = Some(format!(
        "{}\n\n{}",
        heading(approval),
        shown(approval, Locale::English)
    ));
    let message = message.filter(|message| message.len() <= MAX_QUESTION_BYTES)?;
    let schema = json!({
        "type": "object",
        "properties": {
            "decision": {
                "type": "string",
                "title": "Decision",
                "description": explain_choices(&approval.subject),
                "enum": choices(&approval.subject),
                "default": Decision::Approve,
            },
            "reason": {
                "type": "string",
                "title": "Reason",
                "description": "If you deny it, the model is told this.",
                "maxLength": MAX_REASON_CHARACTERS,
            },
        },
    });
    let form = json!({"mode": "form", "message": message, "requestedSchema": schema});
    serde_json::from_value(form).ok().map(ElicitRequest::new)
}

/// Anything but a clear approval is a denial.
pub(super) fn decision(approval: &Approval, answer: &ElicitResult) -> DecisionRequest {
    let form = answer.content.as_ref().unwrap_or(&Value::Null);
    let decision = match &form["decision"] {
        _ if answer.action != ElicitationAction::Accept => None,
        Value::Null => Some(Decision::Approve),
        Value::String(chosen) => from_word(chosen).ok(),
        _ => None,
    };
    let decision = decision.filter(|decision| choices(&approval.subject).contains(decision));
    let reason = form["reason"].as_str().filter(|reason| !reason.is_empty());
    let reason = reason.map(|reason| {
        let characters = reason.chars().filter(|character| *character != '\0');
        characters.take(MAX_REASON_CHARACTERS).collect()
    });
    let was_dismissed = answer.action == ElicitationAction::Cancel;
    DecisionRequest {
        decision: decision.unwrap_or(Decision::Deny),
        digest: approval.digest.clone(),
        reason: reason.or_else(|| was_dismissed.then(|| "the question was dismissed".to_owned())),
        confirm: Some(approval.needs_confirmation),
    }
}

fn choices(subject: &Subject) -> &'static [Decision] {
    use Decision::{Always, AlwaysWithArguments, Approve, Deny};
    match subject.tool_key() {
        Some(_) => &[Approve, AlwaysWithArguments, Always, Deny],
        None => &[Approve, Deny],
    }
}

fn explain_choices(subject: &Subject) -> String {
    let any = match subject {
        _ if subject.tool_key().is_none() => return "approve allows it once.".to_owned(),
        Subject::ToolCall { .. } => "call of this tool",
        Subject::Run(_) => "code or command",
        other => other.kind(),
    };
    format!(
        "approve allows it once. For the rest of this conversation, always_with_arguments allows exactly this, and always allows any {any}."
    )
}

fn heading(approval: &Approval) -> &'static str {
    if approval.needs_confirmation {
        "Confirm this call. It cannot be undone."
    } else {
        "Allow this?"
    }
}
