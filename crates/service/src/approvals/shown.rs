//! A request as a person reads it, in plain text.

use fumehood_policy::in_words;
use fumehood_types::{Approval, PackageRequest, Risk, RunSubject, Subject, names, word};

pub fn shown(approval: &Approval) -> String {
    let mut lines = vec![format!(
        "{} ({}), until {}",
        approval.id,
        word(&approval.status),
        approval.expires_at
    )];
    let asker = [
        Some(&approval.owner.tenant),
        approval.owner.user.as_ref(),
        approval.conversation.as_ref(),
    ];
    lines.push(format!(
        "For: {}",
        asker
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
                format!("Call: {}", with_risk(tool, *risk)),
                format!("It does: {description}"),
                "Arguments:".to_owned(),
            ]);
            lines.extend(format!("{arguments:#}").split('\n').map(str::to_owned));
        }
        Subject::Install { packages, profile } => {
            lines.push(format!("Install under {profile}: {}", wanted(packages)));
        }
        Subject::Plan { plan } => {
            lines.extend(format!("Plan: {plan:#}").split('\n').map(str::to_owned));
        }
        Subject::Artifact { file, reason, .. } => {
            lines.push(format!(
                "Release: {} ({}, {} bytes), held because {reason}",
                file.path, file.media_type, file.size_bytes
            ));
        }
    }
    lines
        .iter()
        .map(|line| visible(line))
        .collect::<Vec<_>>()
        .join("\n")
}

fn code(run: &RunSubject) -> Vec<String> {
    let mut lines = vec![format!(
        "Run: {} ({}), under {} in the template {}",
        word(&run.language),
        word(&run.origin),
        run.profile,
        run.template
    )];
    lines.extend(
        run.code
            .lines()
            .zip(1..)
            .map(|(line, number)| format!("{number:4} | {line}")),
    );
    lines.extend(
        run.findings
            .iter()
            .map(|finding| format!("Note, line {}: {}", finding.line, finding.message)),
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
        format!(
            "Files: {}",
            in_words(run.files.iter().map(|file| &file.path))
        ),
        format!("Mounts: {}", in_words(mounts)),
        format!("Variables: {}", in_words(&run.env_names)),
        format!(
            "Network: {}",
            if run.network.is_empty() {
                "none".to_owned()
            } else {
                run.network.join(" ")
            }
        ),
        format!(
            "Tools: {}",
            in_words(
                run.tools
                    .iter()
                    .map(|tool| with_risk(&tool.name, tool.risk))
            )
        ),
    ]);
    lines.extend(
        run.packages
            .iter()
            .map(|packages| format!("Installs: {}", wanted(packages))),
    );
    lines.extend(
        run.covers_calls
            .then(|| "Approving it also approves its calls of those tools.".to_owned()),
    );
    lines.extend(
        run.takes_input
            .then(|| "It goes on to read input, which nobody will be asked about.".to_owned()),
    );
    lines
}

fn with_risk(tool: &str, risk: Option<Risk>) -> String {
    format!(
        "{tool} ({})",
        risk.as_ref()
            .map_or_else(|| "risk undeclared".to_owned(), word)
    )
}

fn wanted(packages: &PackageRequest) -> String {
    let from = |manager: &str, names: &[String]| {
        names
            .iter()
            .map(|name| format!("{name} ({manager})"))
            .collect::<Vec<_>>()
    };
    let names = in_words([from("pip", &packages.pip), from("npm", &packages.npm)].concat());
    packages.reason.as_ref().map_or_else(
        || names.to_string(),
        |reason| format!("{names}, because: {reason}"),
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
