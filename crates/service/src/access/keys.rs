//! Making and revoking keys. This needs only the store, so it works while no server runs.

use fumehood_store::Store;
use fumehood_types::{Action, AuditEntry, DEFAULT_TENANT, Key, KeyId, Owner, Role, Timestamp, msg};

use super::Access;
use crate::redaction::{SECRET_BYTES, SECRET_PREFIX};
use crate::{Caller, Error, check_label, sha256};

pub struct NewKey {
    pub name: String,
    pub tenant: String,
    pub roles: Vec<Role>,
    pub profiles: Option<Vec<String>>,
}

/// Returns the key and its secret, which is not stored.
pub async fn create(store: &Store, wanted: NewKey) -> Result<(Key, String), Error> {
    let NewKey {
        name,
        tenant,
        mut roles,
        profiles,
    } = wanted;
    check_label("tenant", Some(&tenant))?;
    check_label("name", Some(&name))?;
    roles.sort_unstable();
    roles.dedup();
    let key = Key {
        id: KeyId::generate().to_string(),
        name,
        tenant,
        roles,
        profiles,
        created_at: Timestamp::now(),
        revoked_at: None,
    };
    let secret = format!(
        "{SECRET_PREFIX}{}",
        hex::encode(rand::random::<[u8; SECRET_BYTES]>())
    );
    store
        .add_key(&key, &sha256(&secret), &entry(Action::KeyCreated, &key))
        .await?;
    Ok((key, secret))
}

pub async fn revoke(store: &Store, id: &str) -> Result<(), Error> {
    let key = store.keys().await?.into_iter().find(|key| key.id == id);
    // The argument is not repeated, since it may be a secret given by mistake.
    let key = key.ok_or_else(|| Error::NotFound(msg!("service-no-key")))?;
    Ok(store
        .revoke_key(id, &entry(Action::KeyRevoked, &key))
        .await?)
}

fn entry(action: Action, key: &Key) -> AuditEntry {
    let mut entry = Caller::command_line().entry(
        action,
        Owner {
            tenant: key.tenant.clone(),
            user: None,
        },
    );
    entry.details.subject_key_id = Some(key.id.clone());
    entry
}

impl Access {
    /// Creates an administrator's key and returns its secret, unless there has ever been one.
    pub async fn create_first_key(&self) -> Result<Option<String>, Error> {
        let has_administrator = self
            .store
            .keys()
            .await?
            .iter()
            .any(|key| key.roles.contains(&Role::Administer));
        if has_administrator || self.admin_key_sha256.is_some() {
            return Ok(None);
        }
        let wanted = NewKey {
            name: "administrator".into(),
            tenant: DEFAULT_TENANT.into(),
            roles: Role::ALL.into(),
            profiles: None,
        };
        Ok(Some(create(&self.store, wanted).await?.1))
    }
}
