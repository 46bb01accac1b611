//! `fumehood key`.

use std::process::ExitCode;

use fumehood_service::keys::{self, NewKey};
use fumehood_store::Store;
use fumehood_types::{DEFAULT_TENANT, Key, Role, from_word, msg, word};

use crate::settings::Settings;
use crate::startup::open_store;
use crate::terminal::{note, plain, print, print_table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a key and print it. It is not shown again
    Create {
        /// The tenant that it belongs to
        #[arg(long, default_value = DEFAULT_TENANT)]
        tenant: String,
        /// A note on what it is for
        #[arg(long, default_value = "unnamed")]
        name: String,
        /// run, approve or administer; may be repeated
        #[arg(long = "role", value_name = "ROLE", default_value = "run", value_delimiter = ',', value_parser = from_word::<Role>)]
        roles: Vec<Role>,
        /// A profile that it may use; may be repeated [default: all]
        #[arg(long = "profile", value_name = "NAME", value_delimiter = ',')]
        profiles: Vec<String>,
        /// Print the key's record, with the secret under `key`
        #[arg(long)]
        json: bool,
    },
    /// List keys, without their secrets
    List {
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Stop a key from working, at once
    Revoke {
        /// The key's id, as `list` shows it
        id: String,
    },
}

pub async fn command(command: Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let store = open_store(settings).await?;
    let outcome = carry_out(command, settings, &store).await;
    store.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn carry_out(command: Command, settings: &Settings, store: &Store) -> anyhow::Result<()> {
    match command {
        Command::Create {
            tenant,
            name,
            roles,
            profiles,
            json,
        } => {
            let known = settings.profiles()?;
            profiles
                .iter()
                .try_for_each(|profile| known.get(Some(profile)).map(drop))?;
            let wanted = NewKey {
                name,
                tenant,
                roles,
                profiles: Some(profiles).filter(|list| !list.is_empty()),
            };
            let (key, secret) = keys::create(store, wanted).await.map_err(plain)?;
            if json {
                let mut record = serde_json::to_value(key)?;
                record["key"] = secret.into();
                print(format_args!("{record:#}"));
            } else {
                note(msg!("cli-key-created", key.id, key.tenant));
                print(secret);
            }
        }
        Command::List { tenant, json } => {
            let mut keys = store.keys().await.map_err(plain)?;
            keys.retain(|key| tenant.as_ref().is_none_or(|tenant| key.tenant == *tenant));
            if json {
                print(serde_json::to_string_pretty(&keys)?);
            } else {
                print_table(
                    [
                        "ID", "CREATED", "STATE", "ROLES", "PROFILES", "TENANT", "NAME",
                    ],
                    keys.into_iter().map(row),
                );
            }
        }
        Command::Revoke { id } => {
            keys::revoke(store, &id).await.map_err(plain)?;
            note(msg!("cli-revoked", id));
        }
    }
    Ok(())
}

fn row(key: Key) -> [String; 7] {
    [
        key.id,
        key.created_at.to_string(),
        if key.revoked_at.is_some() {
            "revoked"
        } else {
            "active"
        }
        .to_owned(),
        key.roles.iter().map(word).collect::<Vec<_>>().join(","),
        key.profiles
            .map_or_else(|| "all".to_owned(), |names| names.join(",")),
        key.tenant,
        key.name,
    ]
}
