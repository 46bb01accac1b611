//! `fumehood policy`.

use std::process::ExitCode;

use fumehood_types::{Message, msg};

use crate::settings::Settings;
use crate::terminal::{inert, localised, plain, print, print_table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the profiles
    List,
    /// Say in plain words what a profile allows
    Show {
        /// [default: standard]
        profile: Option<String>,
        /// Print the statements as JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn command(command: &Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let profiles = settings.profiles()?;
    let Command::Show { profile, json } = command else {
        print_table(
            ["PROFILE", "FOR"],
            profiles
                .all()
                .map(|profile| [profile.name.clone(), localised(&profile.description)]),
        );
        return Ok(ExitCode::SUCCESS);
    };
    let profile = profiles.get(profile.as_deref()).map_err(plain)?;
    let report = profile.report(&settings.retention.kept());
    if *json {
        print(serde_json::to_string_pretty(&report)?);
        return Ok(ExitCode::SUCCESS);
    }
    let title = localised(msg!("cli-profile", profile.name, profile.description));
    let mut lines = vec![title.trim_end_matches([':', '：', ' ']).to_owned()];
    for topic in report.topics {
        lines.push(format!("\n{}", topic.name.to_uppercase()));
        let statements = topic.statement_refs.into_iter().map(Message::Entry);
        lines.extend(statements.map(|statement| format!("  {}", localised(statement))));
    }
    print(inert(&lines.join("\n")));
    Ok(ExitCode::SUCCESS)
}
