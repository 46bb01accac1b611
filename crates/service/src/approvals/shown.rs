//! A request as a person reads it, in plain text.

use fumehood_policy::in_words;
use fumehood_types::{
    Approval, Locale, Message, PackageRequest, Risk, RunSubject, Subject, msg, names, word,
};

pub fn shown(approval: &Approval, locale: Locale) -> String {
    let mut lines = vec![msg!(
        "approval-shown-title",
        approval.id,
        status = word(&approval.status),
        approval.expires_at
    )];
    let asker = [
        Some(&approval.owner.tenant),
        approval.owner.user.as_ref(),
        approval.conversation.as_ref(),
    ];
    lines.push(msg!(
        "approval-shown-asker",
        asker = asker
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" / ")
    ));
    match &approval.subject {
        Subject::Run(run) => lines.extend(code(run)),
        Subject::ToolCall {
            tool,
            description,
            risk,
            arguments,
            ..
        } => {
            lines.extend([
                msg!("approval-shown-call", tool = with_risk(tool, *risk)),
                msg!("approval-shown-purpose", description),
                msg!("approval-shown-arguments"),
            ]);
            lines.extend(format!("{arguments:#}").split('\n').map(Message::from));
        }
        Subject::Install { packages, profile } => {
            lines.push(msg!(
                "approval-shown-install",
                profile,
                packages = wanted(packages)
            ));
        }
        Subject::Plan { plan } => {
            lines.extend(format!("Plan: {plan:#}").split('\n').map(Message::from));
        }
        Subject::Artifact {
            file,
            reason,
            reason_ref,
        } => {
            let reason = Message::from_fields(reason, reason_ref.as_ref());
            lines.push(msg!(
                "approval-shown-release",
                file.path,
                file.media_type,
                file.size_bytes,
                reason
            ));
        }
    }
    lines
        .iter()
        .map(|line| visible(&locale.show(line)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn code(run: &RunSubject) -> Vec<Message> {
    let mut lines = vec![msg!(
        "approval-shown-run",
        language = word(&run.language),
        origin = word(&run.origin),
        run.profile,
        run.template
    )];
    lines.extend(
        run.code
            .lines()
            .zip(1..)
            .map(|(line, number)| format!("{number:4} | {line}").into()),
    );
    lines.extend(
        run.findings
            .iter()
            .map(|finding| msg!("approval-shown-note", finding.line, finding)),
    );
    let mounts = run.mounts.iter().map(|mount| {
        let access = if mount.writable {
            "writable"
        } else {
            "read-only"
        };
        match &mount.source {
            Some(source) => format!("{} ({source}, {access})", mount.path),
            None => format!("{} ({access})", mount.path),
        }
    });
    lines.extend([
        msg!(
            "approval-shown-files",
            files = in_words(run.files.iter().map(|file| &file.path))
        ),
        msg!("approval-shown-mounts", mounts = in_words(mounts)),
        msg!("approval-shown-variables", names = in_words(&run.env_names)),
        msg!(
            "approval-shown-network",
            reach = if run.network.is_empty() {
                msg!("common-none")
            } else {
                run.network.join(" ").into()
            }
        ),
        msg!(
            "approval-shown-tools",
            tools = in_words(
                run.tools
                    .iter()
                    .map(|tool| with_risk(&tool.name, tool.risk))
            )
        ),
    ]);
    lines.extend(
        run.packages
            .iter()
            .map(|packages| msg!("approval-shown-installs", packages = wanted(packages))),
    );
    lines.extend(
        run.covers_calls
            .then(|| msg!("approval-shown-covers-calls")),
    );
    lines.extend(run.takes_input.then(|| msg!("approval-shown-takes-input")));
    lines
}

fn with_risk(tool: &str, risk: Option<Risk>) -> String {
    format!(
        "{tool} ({})",
        risk.as_ref()
            .map_or_else(|| "risk undeclared".to_owned(), word)
    )
}

fn wanted(packages: &PackageRequest) -> Message {
    let from = |manager: &str, names: &[String]| {
        names
            .iter()
            .map(|name| format!("{name} ({manager})"))
            .collect::<Vec<_>>()
    };
    let names = in_words([from("pip", &packages.pip), from("npm", &packages.npm)].concat());
    packages.reason.as_ref().map_or_else(
        || names.clone(),
        |reason| msg!("approval-shown-because", names, reason),
    )
}

/// Nothing in a request may overwrite, hide or reorder what the person reads.
fn visible(line: &str) -> String {
    let show = |character: char| {
        if character != '\t' && names::is_invisible(character) {
            character.escape_unicode().to_string()
        } else {
            character.to_string()
        }
    };
    line.chars().map(show).collect()
}
