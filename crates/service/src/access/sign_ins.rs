//! A key's stand-in for a browser. It has at most the key's rights, and ends when the key does.

use std::time::Duration;

use fumehood_store::{Store, StoredSignIn};
use fumehood_types::{Action, DEFAULT_TENANT, Owner, Role, Timestamp, err, msg, random_token};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Access, key_with_id};
use crate::caller::ADMINISTRATOR;
use crate::{Caller, Error, check_label, sha256};

const LINK_PREFIX: &str = "link_";
/// Of 5 bits each.
const TOKEN_CHARACTERS: usize = 40;
const DEFAULT_LINK_SECONDS: u64 = 600;
const MAX_LINK_SECONDS: u64 = 3600;
const MAX_FOR_A_KEY: u64 = 100_000;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignInLinkRequest {
    /// The one user whom the sign-in can see and act for.
    pub user: Option<String>,
    /// Some of the key's. By default `run` for a user, and otherwise all of them.
    pub roles: Option<Vec<Role>>,
    /// Some of the key's. By default all of them.
    pub profiles: Option<Vec<String>>,
    /// How long the link can wait for its one use.
    #[schema(minimum = 1, maximum = 3600, default = 600)]
    pub expires_in_seconds: Option<u64>,
}

/// Who a caller is.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Identity {
    #[serde(flatten)]
    pub owner: Owner,
    pub key_id: String,
    pub roles: Vec<Role>,
    /// Null if it may use them all.
    #[schema(required)]
    pub profiles: Option<Vec<String>>,
    /// When the sign-in ends. Null for a key.
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
}

/// Shown once, and not stored.
pub struct Token {
    pub secret: String,
    pub expires_at: Timestamp,
}

/// Needs only the store, so the command line makes links beside a server.
pub struct SignIns<'a> {
    store: &'a Store,
    admin_key_sha256: Option<String>,
}

impl<'a> SignIns<'a> {
    pub fn new(store: &'a Store, admin_key: Option<&str>) -> Self {
        Self {
            store,
            admin_key_sha256: admin_key.map(sha256),
        }
    }

    /// For whoever can open the data folder. The key is by default the administrator's.
    pub async fn operators_link(
        &self,
        key_id: Option<&str>,
        request: SignInLinkRequest,
    ) -> Result<Token, Error> {
        let key = match key_id {
            Some(id) => self.key(id).await.map_err(|error| match error {
                Error::Unauthorized => Error::NotFound(msg!("service-no-live-key")),
                other => other,
            })?,
            None => self.administrator().await?,
        };
        let (link, token) = self.draft_link(key, request).await?;
        self.store.add_sign_in(&link, None, None).await?;
        Ok(token)
    }

    async fn administrator(&self) -> Result<Caller, Error> {
        if self.admin_key_sha256.is_some() {
            return self.key(ADMINISTRATOR).await;
        }
        let first = self.store.keys().await?.into_iter().find(|key| {
            key.tenant == DEFAULT_TENANT
                && key.revoked_at.is_none()
                && key.roles.contains(&Role::Administer)
        });
        first
            .map(Into::into)
            .ok_or_else(|| Error::NotFound(msg!("service-no-administrator")))
    }

    async fn key(&self, id: &str) -> Result<Caller, Error> {
        key_with_id(self.store, self.admin_key_sha256.is_some(), id).await
    }

    async fn draft_link(
        &self,
        mut caller: Caller,
        request: SignInLinkRequest,
    ) -> Result<(StoredSignIn, Token), Error> {
        check_label("user", request.user.as_deref())?;
        let seconds = request.expires_in_seconds.unwrap_or(DEFAULT_LINK_SECONDS);
        if !(1..=MAX_LINK_SECONDS).contains(&seconds) {
            return err!(Invalid, "service-expiry", max = MAX_LINK_SECONDS);
        }
        let usual = request.user.is_some().then(|| vec![Role::Run]);
        if let Some(roles) = request.roles.or(usual) {
            if roles.is_empty() {
                return err!(Invalid, "service-no-roles");
            }
            roles.iter().try_for_each(|role| caller.require(*role))?;
            caller.roles.retain(|role| roles.contains(role));
        }
        if let Some(mut profiles) = request.profiles {
            if profiles.is_empty() {
                return err!(Invalid, "service-no-profiles");
            }
            profiles
                .iter()
                .try_for_each(|name| caller.require_profile(name))?;
            profiles.sort_unstable();
            profiles.dedup();
            caller.profiles = Some(profiles);
        }
        caller.user = request.user;
        self.draft(&caller, true, Duration::from_secs(seconds))
            .await
    }

    async fn draft(
        &self,
        caller: &Caller,
        is_link: bool,
        lifetime: Duration,
    ) -> Result<(StoredSignIn, Token), Error> {
        if self.store.count_sign_ins(&caller.key_id).await? >= MAX_FOR_A_KEY {
            return err!(Busy, "service-sign-in-limit", max = MAX_FOR_A_KEY);
        }
        let prefix = if is_link { LINK_PREFIX } else { "" };
        let secret = format!("{prefix}{}", random_token(TOKEN_CHARACTERS));
        let expires_at = Timestamp::now().plus(lifetime);
        let stored = StoredSignIn {
            id: self.id_of(&secret, caller.key_id == ADMINISTRATOR),
            is_link,
            key_id: caller.key_id.clone(),
            owner: Identity::from(caller).owner,
            roles: caller.roles.clone(),
            profiles: caller.profiles.clone(),
            expires_at,
        };
        Ok((stored, Token { secret, expires_at }))
    }

    /// `admin_key` is revoked by changing it, so its sign-ins are found only with the same one.
    fn id_of(&self, secret: &str, is_of_admin_key: bool) -> String {
        let salt = self.admin_key_sha256.as_deref().filter(|_| is_of_admin_key);
        sha256(format!("{secret}.{}", salt.unwrap_or_default()))
    }

    async fn caller(&self, secret: &str, is_link: bool) -> Result<Caller, Error> {
        let ids = [self.id_of(secret, false), self.id_of(secret, true)];
        let found = self.store.sign_in([&ids[0], &ids[1]]).await?;
        let found = found
            .filter(|found| found.is_link == is_link)
            .ok_or(Error::SignedOut)?;
        let mut caller = self.key(&found.key_id).await.map_err(|error| match error {
            Error::Unauthorized => Error::SignedOut,
            other => other,
        })?;
        caller.roles.retain(|role| found.roles.contains(role));
        if let Some(mut profiles) = found.profiles {
            profiles.retain(|name| caller.require_profile(name).is_ok());
            caller.profiles = Some(profiles);
        }
        caller.user = found.owner.user;
        caller.sign_in = Some((found.id, found.expires_at));
        Ok(caller)
    }
}

impl From<&Caller> for Identity {
    fn from(caller: &Caller) -> Self {
        Self {
            owner: Owner {
                tenant: caller.tenant.clone(),
                user: caller.user.clone(),
            },
            key_id: caller.key_id.clone(),
            roles: caller.roles.clone(),
            profiles: caller.profiles.clone(),
            expires_at: caller.sign_in.as_ref().map(|(_, end)| *end),
        }
    }
}

impl Access {
    pub fn sign_ins(&self) -> SignIns<'_> {
        SignIns {
            store: &self.store,
            admin_key_sha256: self.admin_key_sha256.clone(),
        }
    }

    /// Exchanges a key, or a link's token, for the token of a new sign-in.
    pub async fn sign_in(
        &self,
        secret: &str,
        user: Option<&str>,
    ) -> Result<(Identity, Token), Error> {
        let sign_ins = self.sign_ins();
        let mut caller = match self.authenticate(secret).await {
            Err(Error::Unauthorized) if secret.starts_with(LINK_PREFIX) => {
                sign_ins.caller(secret, true).await?
            }
            other => other?,
        };
        refuse_run_key(&caller)?;
        caller.user = caller.narrow(user)?;
        let lifetime = self.settings.console.sign_in_hours.0;
        let (stored, token) = sign_ins.draft(&caller, false, lifetime).await?;
        let link = caller
            .sign_in
            .replace((stored.id.clone(), token.expires_at));
        let link = link.as_ref().map(|(id, _)| id.as_str());
        let mut entry = caller.entry(Action::SignedIn, stored.owner.clone());
        entry.details.roles = Some(stored.roles.clone());
        if self.store.add_sign_in(&stored, link, Some(&entry)).await? {
            Ok((Identity::from(&caller), token))
        } else {
            Err(Error::SignedOut)
        }
    }

    pub async fn authenticate_sign_in(&self, secret: &str) -> Result<Caller, Error> {
        self.sign_ins().caller(secret, false).await
    }

    /// Does nothing for a key.
    pub async fn sign_out(&self, caller: &Caller) -> Result<(), Error> {
        if let Some((id, _)) = &caller.sign_in {
            let entry = caller.entry(Action::SignedOut, Identity::from(caller).owner);
            self.store.delete_sign_in(id, &entry).await?;
        }
        Ok(())
    }

    pub async fn create_sign_in_link(
        &self,
        caller: &Caller,
        request: SignInLinkRequest,
    ) -> Result<Token, Error> {
        // Otherwise a sign-in could renew itself for ever.
        if caller.sign_in.is_some() {
            return err!(Forbidden, "service-link-from-sign-in");
        }
        refuse_run_key(caller)?;
        for name in request.profiles.iter().flatten() {
            self.profile_for(caller, Some(name))?;
        }
        let (link, token) = self.sign_ins().draft_link(caller.clone(), request).await?;
        let mut entry = caller.entry(Action::SignInLinkCreated, link.owner.clone());
        entry.details.roles = Some(link.roles.clone());
        self.store.add_sign_in(&link, None, Some(&entry)).await?;
        Ok(token)
    }
}

/// Changing the setting would not end its sign-ins, as revoking a key does.
fn refuse_run_key(caller: &Caller) -> Result<(), Error> {
    if caller.key_id == crate::caller::RUNNER {
        return err!(Forbidden, "service-run-key");
    }
    Ok(())
}
