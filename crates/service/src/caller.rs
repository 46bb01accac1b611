//! Who is asking, and what they may do.

use fumehood_store::Store;
use fumehood_types::{DEFAULT_TENANT, Key, Owner, Role, Timestamp, word};

use crate::{Error, Service, sha256};

const COMMAND_LINE: &str = "cli";
pub(crate) const ADMINISTRATOR: &str = "admin";
/// The id of the key that the setting `run_key` gives.
pub(crate) const RUNNER: &str = "run";
const MAX_LABEL_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub struct Caller {
    pub(crate) key_id: String,
    pub(crate) tenant: String,
    pub(crate) roles: Vec<Role>,
    pub(crate) profiles: Option<Vec<String>>,
    /// The one user whom a bound sign-in can see and act for.
    pub(crate) user: Option<String>,
    /// Its id and its end, if a sign-in stands for the key.
    pub(crate) sign_in: Option<(String, Timestamp)>,
    /// When the request began. It can store nothing for a user who was erased since.
    pub(crate) asked_at: Timestamp,
}

impl Caller {
    /// Whoever can open the data folder, and so could make themselves any key.
    pub fn command_line() -> Self {
        Self::with_every_role(COMMAND_LINE)
    }

    pub(crate) fn is_command_line(&self) -> bool {
        self.key_id == COMMAND_LINE
    }

    pub fn may_approve(&self) -> bool {
        self.roles.contains(&Role::Approve)
    }

    /// Fumehood itself.
    pub(crate) fn system() -> Self {
        Self::with_every_role("system")
    }

    fn runner() -> Self {
        Self {
            roles: vec![Role::Run],
            ..Self::with_every_role(RUNNER)
        }
    }

    fn with_every_role(key_id: &str) -> Self {
        Self {
            key_id: key_id.to_owned(),
            tenant: DEFAULT_TENANT.to_owned(),
            roles: Role::ALL.into(),
            profiles: None,
            user: None,
            sign_in: None,
            asked_at: Timestamp::now(),
        }
    }

    pub fn require(&self, role: Role) -> Result<(), Error> {
        if self.roles.contains(&role) {
            return Ok(());
        }
        let role = word(&role);
        if self.sign_in.is_some() {
            return Err(Error::Forbidden(format!(
                "this sign-in lacks the {role} role"
            )));
        }
        Err(Error::Forbidden(format!(
            "this key lacks the {role} role. Create one with `fumehood key create --role {role}`"
        )))
    }

    pub(crate) fn require_profile(&self, name: &str) -> Result<(), Error> {
        match &self.profiles {
            Some(allowed) if !allowed.iter().any(|profile| profile == name) => {
                Err(Error::Forbidden(format!(
                    "this {} may not use the profile {name:?}. It may use: {}",
                    if self.sign_in.is_some() {
                        "sign-in"
                    } else {
                        "key"
                    },
                    allowed.join(", ")
                )))
            }
            _ => Ok(()),
        }
    }

    /// Whether this is an end user in person, and not the application that serves them.
    pub(crate) fn is_end_user(&self) -> bool {
        self.user.is_some()
    }

    /// The owner that this caller acts for, which takes the `run` role.
    pub(crate) fn act_for(&self, user: Option<&str>) -> Result<Owner, Error> {
        Ok(Owner {
            tenant: self.tenant.clone(),
            user: self.oversee(Role::Run, user)?,
        })
    }

    /// The user that a request is about. Every name that a request gives must pass through here.
    pub fn narrow(&self, named: Option<&str>) -> Result<Option<String>, Error> {
        check_label("user", named)?;
        match (self.user.as_deref(), named) {
            (Some(own), Some(other)) if own != other => Err(Error::Forbidden(
                "this sign-in is bound to one user, and cannot name another".into(),
            )),
            (own, named) => Ok(own.or(named).map(str::to_owned)),
        }
    }

    /// Requires the role, and gives the user to whom it is held.
    pub(crate) fn oversee(&self, role: Role, named: Option<&str>) -> Result<Option<String>, Error> {
        self.require(role)?;
        self.narrow(named)
    }

    /// For what concerns every user.
    pub(crate) fn require_administrator(&self) -> Result<(), Error> {
        match self.oversee(Role::Administer, None)? {
            None => Ok(()),
            Some(_) => Err(Error::Forbidden(
                "this concerns every user, and this sign-in is bound to one".into(),
            )),
        }
    }
}

impl Service {
    /// Only hashes are compared, so the time taken says nothing about a key.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller, Error> {
        let hash = sha256(secret);
        if self.admin_key_sha256.as_ref() == Some(&hash) {
            return Ok(Caller::with_every_role(ADMINISTRATOR));
        }
        if self.run_key_sha256.as_ref() == Some(&hash) {
            return Ok(Caller::runner());
        }
        let key = self
            .store
            .key_with_secret(&hash)
            .await?
            .ok_or(Error::Unauthorized)?;
        Ok(key.into())
    }

    /// For work that a key asked for earlier, with the rights that it has now.
    pub(crate) async fn caller_with_id(&self, key_id: &str) -> Result<Caller, Error> {
        if key_id == COMMAND_LINE {
            return Ok(Caller::command_line());
        }
        if key_id == RUNNER && self.run_key_sha256.is_some() {
            return Ok(Caller::runner());
        }
        key_with_id(&self.store, self.admin_key_sha256.is_some(), key_id).await
    }
}

/// A key that is still in use.
pub(crate) async fn key_with_id(
    store: &Store,
    has_admin_key: bool,
    id: &str,
) -> Result<Caller, Error> {
    if id == ADMINISTRATOR && has_admin_key {
        return Ok(Caller::with_every_role(id));
    }
    let key = store.key_with_id(id).await?;
    key.map(Into::into).ok_or(Error::Unauthorized)
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self {
            key_id: key.id,
            tenant: key.tenant,
            roles: key.roles,
            profiles: key.profiles,
            user: None,
            sign_in: None,
            asked_at: Timestamp::now(),
        }
    }
}

/// For a name or id that someone else chooses.
pub(crate) fn check_label(field: &str, label: Option<&str>) -> Result<(), Error> {
    match label {
        Some(text)
            if text.is_empty()
                || text.len() > MAX_LABEL_BYTES
                || text.contains(char::is_control) =>
        {
            Err(Error::Invalid(format!(
                "{field} must be 1 to {MAX_LABEL_BYTES} bytes long, without control characters"
            )))
        }
        _ => Ok(()),
    }
}
