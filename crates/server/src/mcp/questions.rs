//! A request for approval as a form, and the person's answer as a decision.

use fumehood_service::DecisionRequest;
use fumehood_types::{Approval, Decision, Subject, from_word, names, word};
use rmcp::model::{ElicitRequest, ElicitResult, ElicitationAction};
use serde_json::{Value, json};

/// Nobody is asked about what they cannot be shown whole, and clients limit a message's size.
const MAX_QUESTION_BYTES: usize = 256 * 1024;
const MAX_REASON_CHARACTERS: usize = 500;

pub(super) fn question(approval: &Approval) -> Option<ElicitRequest> {
    let message = Some(visible(&describe(approval)?));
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

/// Code and arguments come last, so that they cannot pass for the lines before them.
fn describe(approval: &Approval) -> Option<String> {
    let (heading, mut facts, body) = match &approval.subject {
        Subject::Run(run) => {
            let what = match word(&run.origin).as_str() {
                "run" => format!("{} code", word(&run.language)),
                other => other.replace('_', " "),
            };
            let mut facts = serde_json::to_value(run).ok()?;
            facts["files"] = run.files.iter().map(|file| file.path.clone()).collect();
            let tools = run.tools.iter();
            facts["tools"] = tools
                .map(|tool| format!("{} ({})", tool.name, risk(tool.risk)))
                .collect();
            (format!("Run this {what}?"), facts, run.code.clone())
        }
        Subject::ToolCall {
            tool,
            description,
            risk: declared,
            arguments,
            ..
        } => (
            if approval.needs_confirmation {
                format!("Confirm the call of {tool}. It cannot be undone.")
            } else {
                format!("Call {tool} with these arguments?")
            },
            json!({"description": description, "risk": risk(*declared)}),
            format!("{arguments:#}"),
        ),
        other => (
            format!("Approve this {}?", other.kind()),
            serde_json::to_value(other).ok()?,
            String::new(),
        ),
    };
    let facts = facts.as_object_mut()?;
    for said_or_opaque in ["kind", "origin", "language", "code", "env_digest"] {
        facts.remove(said_or_opaque);
    }
    let says_nothing = [Value::Null, json!([]), json!(""), json!(false)];
    facts.retain(|_, value| !says_nothing.contains(value));
    let facts = facts.iter().map(|(name, value)| format!("{name}: {value}"));
    let lines: Vec<_> = std::iter::once(heading).chain(facts).collect();
    Some(format!("{}\n\n{body}", lines.join("\n")))
}

fn risk(declared: Option<fumehood_types::Risk>) -> String {
    declared.map_or_else(|| "undeclared".to_owned(), |risk| word(&risk))
}

/// Control and direction characters could hide or reorder what the person reads.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if names::is_invisible(character) && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}
