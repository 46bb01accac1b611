//! The `fumehood` command.
#![expect(clippy::print_stderr, reason = "this crate talks to a person")]

mod analyze;
mod approval;
mod audit;
mod check;
mod consent;
mod doctor;
mod files;
mod inspect;
mod key;
mod mcp;
mod node;
mod policy;
mod reading;
mod run;
mod scope;
mod serve;
mod settings;
mod sign_in;
mod startup;
mod storage;
mod template;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use fumehood_server::logs;
use fumehood_types::msg;

use crate::settings::Settings;

/// The exit code when Fumehood itself could not do what was asked.
const COULD_NOT_RUN: u8 = 2;

/// Runs model-written code in an isolated sandbox.
#[derive(Parser)]
#[command(name = "fumehood", version)]
struct Arguments {
    /// The settings file [default: ./fumehood.toml, if it exists]
    #[arg(long, global = true, env = settings::CONFIG_VARIABLE, value_name = "PATH")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script in a fresh sandbox
    Run(run::Options),
    /// Find what a profile refuses in a script, without running it
    Check(check::Options),
    /// Describe a table, and save a clean copy of it
    Inspect(inspect::Options),
    /// Answer a question about tables, with a model
    Analyze(analyze::Options),
    /// Serve the HTTP API and the console
    Serve(serve::Options),
    /// Serve the Model Context Protocol on standard input and output
    Mcp(mcp::Options),
    /// Check each layer of isolation by using it
    Doctor(doctor::Options),
    /// Manage the environments that code runs in
    #[command(subcommand)]
    Template(template::Command),
    /// Read the profiles in plain words
    #[command(subcommand)]
    Policy(policy::Command),
    /// See and decide on requests for approval
    #[command(subcommand)]
    Approval(approval::Command),
    /// Manage API keys
    #[command(subcommand)]
    Key(key::Command),
    /// Print a link that signs a browser in to the console, once
    SignIn(sign_in::Options),
    /// Read the audit log
    Audit(Box<audit::Options>),
    /// Move from one machine to storage that replicas share
    #[command(subcommand)]
    Storage(storage::Command),
}

fn main() -> ExitCode {
    fumehood_jail::enter_if_helper(fumehood_service::serve_checks);
    dispatch(Arguments::parse()).unwrap_or_else(|error| {
        let error = terminal::localised(format_args!("{error:#}"));
        eprintln!("{}", terminal::localised(msg!("cli-error", error)));
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn dispatch(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let settings = Settings::load(arguments.config.as_deref())?;
    // Dropping the runtime waits for every sandbox's clean-up.
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(async {
        match arguments.command {
            Command::Run(options) => Box::pin(run::command(options, &settings)).await,
            Command::Check(options) => check::command(options, &settings).await,
            Command::Inspect(options) => inspect::command(options, &settings).await,
            Command::Analyze(options) => Box::pin(analyze::command(options, &settings)).await,
            Command::Serve(options) => serve::command(options, &settings).await,
            Command::Mcp(options) => Box::pin(mcp::command(options, &settings)).await,
            Command::Doctor(options) => doctor::command(&options, &settings).await,
            Command::Policy(command) => policy::command(&command, &settings),
            Command::Approval(command) => approval::command(command, &settings).await,
            Command::Key(command) => key::command(command, &settings).await,
            Command::SignIn(options) => sign_in::command(options, &settings).await,
            Command::Audit(options) => audit::command(*options, &settings).await,
            Command::Storage(command) => storage::command(command, &settings).await,
            Command::Template(command) => template::command(command, &settings).await,
        }
    })
}
