//! Who is asking, and what they may do.

use fumehood_types::{DEFAULT_TENANT, Key, Owner, Role, word};

use crate::{Error, Service, sha256};

const COMMAND_LINE: &str = "cli";
const ADMINISTRATOR: &str = "admin";
const MAX_LABEL_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub struct Caller {
    pub(crate) key_id: String,
    pub(crate) tenant: String,
    roles: Vec<Role>,
    profiles: Option<Vec<String>>,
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

    fn with_every_role(key_id: &str) -> Self {
        Self {
            key_id: key_id.to_owned(),
            tenant: DEFAULT_TENANT.to_owned(),
            roles: Role::ALL.into(),
            profiles: None,
        }
    }

    pub(crate) fn require(&self, role: Role) -> Result<(), Error> {
        if self.roles.contains(&role) {
            return Ok(());
        }
        let role = word(&role);
        Err(Error::Forbidden(format!(
            "this key lacks the {role} role. Create one with `fumehood key create --role {role}`"
        )))
    }

    pub(crate) fn require_profile(&self, name: &str) -> Result<(), Error> {
        match &self.profiles {
            Some(allowed) if !allowed.iter().any(|profile| profile == name) => {
                Err(Error::Forbidden(format!(
                    "this key may not use the profile {name:?}. It may use: {}",
                    allowed.join(", ")
                )))
            }
            _ => Ok(()),
        }
    }

    /// The owner that this caller acts for, which takes the `run` role.
    pub(crate) fn act_for(&self, user: Option<&str>) -> Result<Owner, Error> {
        self.require(Role::Run)?;
        check_label("user", user)?;
        Ok(Owner {
            tenant: self.tenant.clone(),
            user: user.map(str::to_owned),
        })
    }
}

impl Service {
    /// Only hashes are compared, so the time taken says nothing about a key.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller, Error> {
        let hash = sha256(secret);
        if self.admin_key_sha256.as_ref() == Some(&hash) {
            return Ok(Caller::with_every_role(ADMINISTRATOR));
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
        if key_id == COMMAND_LINE || (key_id == ADMINISTRATOR && self.admin_key_sha256.is_some()) {
            return Ok(Caller::with_every_role(key_id));
        }
        let key = self
            .store
            .keys()
            .await?
            .into_iter()
            .find(|key| key.id == key_id && key.revoked_at.is_none());
        key.map(Into::into).ok_or(Error::Unauthorized)
    }
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self {
            key_id: key.id,
            tenant: key.tenant,
            roles: key.roles,
            profiles: key.profiles,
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
