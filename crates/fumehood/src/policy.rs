//! `fumehood policy`.

use std::process::ExitCode;

use crate::settings::Settings;
use crate::terminal::{inert, plain, print, print_table};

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
                .map(|profile| [profile.name.clone(), profile.description.clone()]),
        );
        return Ok(ExitCode::SUCCESS);
    };
    let report = profiles
        .get(profile.as_deref())
        .map_err(plain)?
        .report(&settings.retention.kept());
    if *json {
        print(serde_json::to_string_pretty(&report)?);
        return Ok(ExitCode::SUCCESS);
    }
    let mut lines = vec![
        format!("Profile {}: {}", report.name, report.description)
            .trim_end_matches([':', ' '])
            .to_owned(),
    ];
    for topic in &report.topics {
        lines.push(format!("\n{}", topic.name.to_uppercase()));
        lines.extend(
            topic
                .statements
                .iter()
                .map(|statement| format!("  {statement}")),
        );
    }
    print(inert(&lines.join("\n")));
    Ok(ExitCode::SUCCESS)
}
