//! `fumehood sign-in`.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use fumehood_api::sign_in_url;
use fumehood_service::{SignInLinkRequest, SignIns};
use fumehood_types::{Role, from_word, msg};

use crate::settings::Settings;
use crate::startup::open_store;
use crate::terminal::{note, plain, print};

#[derive(clap::Args)]
pub struct Options {
    /// The id of the key that the sign-in stands for [default: the administrator's]
    #[arg(long, value_name = "ID")]
    key: Option<String>,
    /// The one user whom it can see and act for
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A role of that key; may be repeated [default: run for a user, and otherwise all]
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', value_parser = from_word::<Role>)]
    roles: Vec<Role>,
    /// A profile of that key; may be repeated [default: all]
    #[arg(long = "profile", value_name = "NAME", value_delimiter = ',')]
    profiles: Vec<String>,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let known = settings.profiles()?;
    for name in &options.profiles {
        known.get(Some(name))?;
    }
    let request = SignInLinkRequest {
        user: options.user,
        roles: Some(options.roles).filter(|roles| !roles.is_empty()),
        profiles: Some(options.profiles).filter(|profiles| !profiles.is_empty()),
        expires_in_seconds: None,
    };
    let store = open_store(settings).await?;
    let link = SignIns::new(&store, settings.admin_key.as_deref())
        .operators_link(options.key.as_deref(), request)
        .await;
    store.close().await;
    let link = link.map_err(plain)?;
    note(msg!("cli-sign-in-link", link.expires_at));
    print(url(settings, settings.listen(), &link.secret));
    Ok(ExitCode::SUCCESS)
}

/// For a server that listens on `address`.
pub fn url(settings: &Settings, address: &str, token: &str) -> String {
    let base = match (&settings.public_url, address.parse::<SocketAddr>()) {
        (Some(public), _) => public.trim_end_matches('/').to_owned(),
        // Browsers refuse to open 0.0.0.0.
        (None, Ok(any)) if any.ip().is_unspecified() => {
            format!("http://{}:{}", Ipv4Addr::LOCALHOST, any.port())
        }
        _ => format!("http://{address}"),
    };
    sign_in_url(&base, token)
}
