//! `fumehood audit`.

use std::io::Write;
use std::process::ExitCode;

use fumehood_store::{AuditFilter, MAX_PAGE_SIZE, Paging, Store};
use fumehood_types::{Action, AuditEntry, Message, Status, Timestamp, from_word, msg, word};

use crate::settings::Settings;
use crate::startup::open_store;
use crate::terminal::{note, plain, print, print_table};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show one page of entries, newest first (the default)
    List(List),
    /// Print every matching entry as JSON Lines, newest first
    Export(Filter),
}

#[derive(clap::Args)]
struct List {
    #[command(flatten)]
    filter: Filter,
    /// Entries in the page
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_PAGE_SIZE)))]
    limit: u32,
    /// Go on from where an earlier page ended
    #[arg(long)]
    cursor: Option<String>,
    /// Print the page as JSON, with every field
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Filter {
    /// Only this tenant's entries
    #[arg(long)]
    tenant: Option<String>,
    /// Only this user's
    #[arg(long)]
    user: Option<String>,
    /// Only those made with this key
    #[arg(long)]
    key_id: Option<String>,
    /// Only entries that hold this text, as in their code or a file's name
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only this conversation's
    #[arg(long)]
    conversation: Option<String>,
    /// Only this session's
    #[arg(long)]
    session_id: Option<String>,
    /// Only this run's, and its artifacts'
    #[arg(long)]
    run_id: Option<String>,
    /// Only runs under this profile
    #[arg(long)]
    profile: Option<String>,
    /// Only this action, such as `run` or `file_released`
    #[arg(long, value_parser = from_word::<Action>)]
    action: Option<Action>,
    /// Only runs with this status
    #[arg(long, value_parser = from_word::<Status>)]
    status: Option<Status>,
    /// From this date (in UTC) or RFC 3339 time on
    #[arg(long, value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Before this date or time
    #[arg(long, value_parser = parse_time)]
    until: Option<Timestamp>,
}

fn parse_time(text: &str) -> Result<Timestamp, Message> {
    from_word(text)
        .or_else(|_| from_word(&format!("{text}T00:00:00Z")))
        .map_err(|_| msg!("cli-time-form"))
}

impl From<Filter> for AuditFilter {
    fn from(filter: Filter) -> Self {
        Self {
            tenant: filter.tenant,
            user: filter.user,
            without_user: false,
            search: filter.search,
            key_id: filter.key_id,
            conversation: filter.conversation,
            session_id: filter.session_id,
            run_id: filter.run_id,
            profile: filter.profile,
            action: filter.action,
            status: filter.status,
            since: filter.since,
            until: filter.until,
        }
    }
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let store = open_store(settings).await?;
    let outcome = match options.command.unwrap_or(Command::List(options.list)) {
        Command::List(options) => list(&store, options).await,
        Command::Export(filter) => export(&store, &filter.into()).await,
    };
    store.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn list(store: &Store, options: List) -> anyhow::Result<()> {
    let paging = Paging {
        limit: options.limit,
        cursor: options.cursor,
    };
    let page = store
        .audit_entries(&options.filter.into(), &paging)
        .await
        .map_err(plain)?;
    if options.json {
        print(serde_json::to_string_pretty(&page)?);
        return Ok(());
    }
    print_table(
        [
            "TIME", "ACTION", "SUBJECT", "STATUS", "KEY", "TENANT", "USER",
        ],
        page.items.into_iter().map(row),
    );
    if let Some(cursor) = page.next_cursor {
        note(msg!("cli-more-entries", cursor));
    }
    Ok(())
}

fn row(entry: AuditEntry) -> [String; 7] {
    let details = entry.details;
    let subject = details
        .file
        .map(|file| file.id.to_string())
        .or(details.subject_key_id)
        .or(entry.run_id.map(|id| id.to_string()))
        .or(entry.session_id.map(|id| id.to_string()));
    let [subject, status, user] = [subject, entry.status.as_ref().map(word), entry.owner.user]
        .map(|cell| cell.unwrap_or_else(|| "-".to_owned()));
    [
        entry.time.to_string(),
        word(&entry.action),
        subject,
        status,
        entry.key_id,
        entry.owner.tenant,
        user,
    ]
}

async fn export(store: &Store, filter: &AuditFilter) -> anyhow::Result<()> {
    let mut paging = Paging {
        limit: MAX_PAGE_SIZE,
        cursor: None,
    };
    loop {
        let page = store.audit_entries(filter, &paging).await.map_err(plain)?;
        for entry in &page.items {
            match writeln!(std::io::stdout(), "{}", serde_json::to_string(entry)?) {
                Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return Ok(()),
                written => written?,
            }
        }
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            return Ok(());
        }
    }
}
