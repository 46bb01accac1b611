//! `fumehood check`.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use fumehood_review::ReviewJob;
use fumehood_service::CheckResult;
use fumehood_types::{Finding, Language, MIB, ToMessage, from_word, msg};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::run::script;
use crate::settings::Settings;
use crate::terminal::{inert, localised, note, plain, print};

/// Those of the server's worker.
const PARSER_LIMITS: [(Resource, u64); 3] = [
    (Resource::Data, 768 * MIB),
    (Resource::Cpu, 20),
    (Resource::Core, 0),
];

#[derive(clap::Args)]
pub struct Options {
    /// The script, or - for standard input
    file: PathBuf,
    /// python, javascript, typescript or bash [default: by the file's extension, else python]
    #[arg(long, value_parser = from_word::<Language>)]
    language: Option<Language>,
    /// The policy to check against [default: standard, which has no code rules]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Be the process that parses
    #[arg(long, hide = true)]
    as_parser: bool,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    if options.as_parser {
        return parse();
    }
    let profiles = settings.profiles()?;
    let profile = profiles.get(options.profile.as_deref()).map_err(plain)?;
    let language = options
        .language
        .or_else(|| script::language_of(&options.file))
        .unwrap_or_default();
    profile.check_language(language).map_err(plain)?;
    let job = ReviewJob {
        code: script::read(options.file.clone(), settings).await?,
        language,
        rules: profile.code.clone(),
    };
    let result = CheckResult::from(match job.findings_on_sight() {
        Some(findings) => findings,
        None => ask_parser(&job).context(msg!("cli-no-parser"))?,
    });

    if options.json {
        print(serde_json::to_string_pretty(&result)?);
    } else if !profile.code.are_in_force() {
        note(msg!("cli-no-code-rules", profile.name));
    } else if result.ok {
        note(msg!("cli-no-findings", profile.name));
    } else {
        result
            .findings
            .iter()
            .for_each(|finding| show(&options.file, finding));
    }
    Ok(ExitCode::from(u8::from(!result.ok)))
}

/// In the form that editors follow.
fn show(file: &Path, finding: &Finding) {
    let file = file.display();
    let line = finding.line;
    let column = finding.column;
    let rule = finding.rule;
    let message = localised(finding.to_message());
    let fix = localised(finding.fix());
    print(inert(&format!(
        "{file}:{line}:{column}: {rule}: {message}\n  {fix}"
    )));
}

/// A child parses, so that an overflowing stack becomes a finding. Unlike a jail, it needs no
/// template, data folder or namespaces.
fn ask_parser(job: &ReviewJob) -> anyhow::Result<Vec<Finding>> {
    let mut input = std::fs::File::from(memfd_create("job", MemfdFlags::CLOEXEC)?);
    input.write_all(&serde_json::to_vec(job)?)?;
    input.rewind()?;
    // The same arguments lead it to the same settings.
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let end_of_flags = arguments.iter().position(|argument| argument == "--");
    arguments.insert(
        end_of_flags.unwrap_or(arguments.len()),
        "--as-parser".into(),
    );
    let output = Command::new("/proc/self/exe")
        .args(arguments)
        .stdin(input)
        .stderr(Stdio::null())
        .output()?;
    match output.status.code() {
        Some(0) => Ok(serde_json::from_slice(&output.stdout)?),
        Some(code) if code == i32::from(crate::COULD_NOT_RUN) => {
            anyhow::bail!(msg!("cli-parser-ended"))
        }
        _ => Ok(fumehood_review::unreadable()),
    }
}

fn parse() -> anyhow::Result<ExitCode> {
    for (resource, wanted) in PARSER_LIMITS {
        let most = Some(
            getrlimit(resource)
                .current
                .map_or(wanted, |now| now.min(wanted)),
        );
        setrlimit(
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        )?;
    }
    let job: ReviewJob = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    print(serde_json::to_string(&job.findings())?);
    Ok(ExitCode::SUCCESS)
}
