//! Who is asking, and what they may do.

use fumehood_types::{
    Action, AuditDetails, AuditEntry, AuditId, DEFAULT_TENANT, Key, Owner, Role, StoredFile,
    Timestamp, err, msg, word,
};

use crate::{Error, check_label};

pub(crate) const COMMAND_LINE: &str = "cli";
pub(crate) const ADMINISTRATOR: &str = "admin";
/// The id of the key that the setting `run_key` gives.
pub(crate) const RUNNER: &str = "run";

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

/// Whose activity a caller sees.
pub(crate) struct View {
    pub owner: Owner,
    pub is_whole_tenant: bool,
}

impl View {
    pub fn shows(&self, owner: &Owner) -> bool {
        owner.tenant == self.owner.tenant && (self.is_whole_tenant || owner.user == self.owner.user)
    }
}

impl Caller {
    /// Whoever can open the data folder, and so could make themselves any key.
    pub fn command_line() -> Self {
        Self::with_every_role(COMMAND_LINE)
    }

    pub(crate) fn is_command_line(&self) -> bool {
        self.key_id == COMMAND_LINE
    }

    /// No secret.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// Makes this a new request, which an earlier erasure does not refuse.
    pub fn renew(&mut self) {
        self.asked_at = Timestamp::now();
    }

    pub fn may_approve(&self) -> bool {
        self.roles.contains(&Role::Approve)
    }

    /// Fumehood itself.
    pub(crate) fn system() -> Self {
        Self::with_every_role("system")
    }

    pub(crate) fn runner() -> Self {
        Self {
            roles: vec![Role::Run],
            ..Self::with_every_role(RUNNER)
        }
    }

    pub(crate) fn with_every_role(key_id: &str) -> Self {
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
            return err!(Forbidden, "service-sign-in-role", role);
        }
        err!(Forbidden, "service-key-role", role)
    }

    pub(crate) fn require_profile(&self, name: &str) -> Result<(), Error> {
        match &self.profiles {
            Some(allowed) if !allowed.iter().any(|profile| profile == name) => {
                Err(Error::Forbidden(match self.sign_in {
                    Some(_) => msg!("service-sign-in-profile", name, allowed),
                    None => msg!("service-key-profile", name, allowed),
                }))
            }
            _ => Ok(()),
        }
    }

    /// Whether this is an end user in person, and not the application that serves them.
    pub(crate) fn is_end_user(&self) -> bool {
        self.user.is_some()
    }

    /// The owner that this caller acts for, which takes the `run` role.
    pub fn act_for(&self, user: Option<&str>) -> Result<Owner, Error> {
        Ok(Owner {
            tenant: self.tenant.clone(),
            user: self.oversee(Role::Run, user)?,
        })
    }

    /// The user that a request is about. Every name that a request gives must pass through here.
    pub fn narrow(&self, named: Option<&str>) -> Result<Option<String>, Error> {
        check_label("user", named)?;
        match (self.user.as_deref(), named) {
            (Some(own), Some(other)) if own != other => {
                err!(Forbidden, "service-bound-user")
            }
            (own, named) => Ok(own.or(named).map(str::to_owned)),
        }
    }

    /// Requires the role, and gives the user to whom it is held.
    pub(crate) fn oversee(&self, role: Role, named: Option<&str>) -> Result<Option<String>, Error> {
        self.require(role)?;
        self.narrow(named)
    }

    /// An administrator who names no user sees the whole tenant's activity, and others one owner's.
    pub(crate) fn view(&self, user: Option<&str>) -> Result<View, Error> {
        let is_administrator = self.roles.contains(&Role::Administer);
        let role = if is_administrator {
            Role::Administer
        } else {
            Role::Run
        };
        let user = self.oversee(role, user)?;
        Ok(View {
            is_whole_tenant: is_administrator && user.is_none(),
            owner: Owner {
                tenant: self.tenant.clone(),
                user,
            },
        })
    }

    pub(crate) fn entry(&self, action: Action, owner: Owner) -> AuditEntry {
        AuditEntry {
            id: AuditId::generate(),
            time: Timestamp::now(),
            asked_at: self.asked_at,
            action,
            owner,
            key_id: self.key_id.clone(),
            conversation: None,
            session_id: None,
            run_id: None,
            status: None,
            code: None,
            details: AuditDetails::default(),
        }
    }

    pub(crate) fn file_entry(&self, action: Action, file: &StoredFile) -> AuditEntry {
        AuditEntry {
            conversation: file.conversation.clone(),
            run_id: file.run_id.clone(),
            details: AuditDetails {
                file: Some(file.into()),
                ..AuditDetails::default()
            },
            ..self.entry(action, file.owner.clone())
        }
    }

    /// For what concerns every user.
    pub(crate) fn require_administrator(&self) -> Result<(), Error> {
        match self.oversee(Role::Administer, None)? {
            None => Ok(()),
            Some(_) => err!(Forbidden, "service-all-users"),
        }
    }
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
