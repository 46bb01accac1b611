//! `fumehood approval`. It works on the data folder, so a waiting server notices within a moment.

use std::process::ExitCode;

use fumehood_service::approvals::{deciding, shown};
use fumehood_service::{Caller, DecisionRequest};
use fumehood_store::{ApprovalFilter, MAX_PAGE_SIZE, Paging, Store};
use fumehood_types::{Approval, ApprovalStatus, Decision, Page, msg, word};

use crate::settings::Settings;
use crate::startup::open_store;
use crate::terminal::{locale, note, plain, print, print_table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the pending requests, oldest first
    List {
        #[command(flatten)]
        filter: Filter,
        /// Also those that have ended
        #[arg(long)]
        all: bool,
    },
    /// Show all that a request would allow
    Show {
        id: String,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Approve a request
    Approve {
        id: String,
        /// Also approve this tool for the rest of the conversation
        #[arg(long, conflicts_with = "always_with_arguments")]
        always: bool,
        /// Also approve these exact arguments for the rest of the conversation
        #[arg(long)]
        always_with_arguments: bool,
        /// Give the second approval of an irreversible call
        #[arg(long)]
        confirm: bool,
    },
    /// Deny a request
    Deny {
        id: String,
        /// What the code, or the model, is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the decisions that are remembered
    Remembered(Filter),
    /// Forget a remembered decision
    Revoke { id: String },
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<String>,
    /// Only this user's
    #[arg(long)]
    user: Option<String>,
    /// Only this conversation's
    #[arg(long)]
    conversation: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Filter {
    fn with_status(&self, status: Option<ApprovalStatus>) -> ApprovalFilter {
        ApprovalFilter {
            tenant: self.tenant.clone(),
            user: self.user.clone(),
            conversation: self.conversation.clone(),
            status,
            ..ApprovalFilter::default()
        }
    }
}

pub async fn command(command: Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let store = open_store(settings).await?;
    let outcome = carry_out(command, &store).await;
    store.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn carry_out(command: Command, store: &Store) -> anyhow::Result<()> {
    let caller = Caller::command_line();
    deciding::expire_overdue(store).await.map_err(plain)?;
    match command {
        Command::List { filter, all } => list(store, &filter, all).await?,
        Command::Remembered(filter) => list_remembered(store, &filter).await?,
        Command::Show { id, json } => {
            let approval = deciding::find(store, &caller, None, &id)
                .await
                .map_err(plain)?;
            print(if json {
                serde_json::to_string_pretty(&approval)?
            } else {
                shown(&approval, locale())
            });
        }
        Command::Approve {
            id,
            always,
            always_with_arguments,
            confirm,
        } => {
            let decision = match (always, always_with_arguments) {
                (true, _) => Decision::Always,
                (_, true) => Decision::AlwaysWithArguments,
                _ => Decision::Approve,
            };
            decide(store, &id, decision, None, confirm).await?;
        }
        Command::Deny { id, reason } => decide(store, &id, Decision::Deny, reason, false).await?,
        Command::Revoke { id } => {
            deciding::revoke(store, &caller, None, &id)
                .await
                .map_err(plain)?;
            note(msg!("cli-revoked", id));
        }
    }
    Ok(())
}

/// A request never changes, so its id names what `show` showed.
async fn decide(
    store: &Store,
    id: &str,
    decision: Decision,
    reason: Option<String>,
    confirm: bool,
) -> anyhow::Result<()> {
    let caller = Caller::command_line();
    let digest = deciding::find(store, &caller, None, id)
        .await
        .map_err(plain)?
        .digest;
    let request = DecisionRequest {
        decision,
        digest,
        reason,
        confirm: Some(confirm),
    };
    let Approval {
        status, subject, ..
    } = deciding::decide(store, &caller, None, id, request)
        .await
        .map_err(plain)?;
    if status == ApprovalStatus::Pending {
        note(msg!("cli-confirm", tool = subject.tool(), id));
    } else {
        note(msg!("cli-decided", id, status = word(&status)));
    }
    Ok(())
}

async fn list(store: &Store, filter: &Filter, all: bool) -> anyhow::Result<()> {
    let wanted = filter.with_status((!all).then_some(ApprovalStatus::Pending));
    let approvals = oldest_first(async |paging| store.approvals(&wanted, &paging).await).await?;
    if filter.json {
        print(serde_json::to_string_pretty(&approvals)?);
        return Ok(());
    }
    let row = |approval: Approval| {
        let Approval {
            id,
            created_at,
            status,
            subject,
            owner,
            conversation,
            ..
        } = approval;
        [
            id.to_string(),
            created_at.to_string(),
            word(&status),
            subject.tool().to_owned(),
            owner.tenant,
            or_dash(owner.user),
            or_dash(conversation),
        ]
    };
    print_table(
        [
            "ID",
            "ASKED",
            "STATUS",
            "ABOUT",
            "TENANT",
            "USER",
            "CONVERSATION",
        ],
        approvals.into_iter().map(row),
    );
    Ok(())
}

async fn list_remembered(store: &Store, filter: &Filter) -> anyhow::Result<()> {
    let wanted = filter.with_status(None);
    let decisions = oldest_first(async |paging| store.remembered(&wanted, &paging).await).await?;
    if filter.json {
        print(serde_json::to_string_pretty(&decisions)?);
        return Ok(());
    }
    let rows = decisions.into_iter().map(|kept| {
        [
            kept.id.to_string(),
            kept.tool,
            word(&kept.scope),
            kept.owner.tenant,
            or_dash(kept.owner.user),
            kept.conversation,
        ]
    });
    print_table(
        ["ID", "ABOUT", "SCOPE", "TENANT", "USER", "CONVERSATION"],
        rows,
    );
    Ok(())
}

async fn oldest_first<T>(
    fetch: impl AsyncFn(Paging) -> Result<Page<T>, fumehood_store::Error>,
) -> anyhow::Result<Vec<T>> {
    let mut items = Vec::new();
    let mut cursor = None;
    loop {
        let page = fetch(Paging {
            limit: MAX_PAGE_SIZE,
            cursor,
        })
        .await
        .map_err(plain)?;
        items.extend(page.items);
        cursor = page.next_cursor;
        if cursor.is_none() {
            items.reverse();
            return Ok(items);
        }
    }
}

fn or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".to_owned())
}
