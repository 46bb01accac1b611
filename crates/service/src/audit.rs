//! Writing and reading the audit log.

use fumehood_store::{AuditFilter, Paging};
use fumehood_types::{
    Action, AuditDetails, AuditEntry, AuditId, Owner, Page, Role, StoredFile, Timestamp,
};

use crate::caller::check_label;
use crate::keys::{SECRET_BYTES, SECRET_PREFIX};
use crate::{Caller, Error, Service};

/// Shorter values, such as `1` or `utf-8`, would match all over ordinary code.
const MIN_MASKED_BYTES: usize = 6;
/// A key works with this prefix too, in E2B's protocol.
const E2B_PREFIX: &str = "e2b_";
const MASK: &str = "***";

impl Caller {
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
}

/// Hides the values of a run's variables, and anything shaped like one of our keys.
pub(crate) fn mask_secrets<'a>(text: &str, values: impl IntoIterator<Item = &'a String>) -> String {
    let mut values: Vec<_> = values
        .into_iter()
        .filter(|value| value.len() >= MIN_MASKED_BYTES)
        .collect();
    // A value that holds another must go first, or part of it would stay.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let text = values.into_iter().fold(text.to_owned(), |text, value| {
        if text.contains(value) {
            text.replace(value, MASK)
        } else {
            text
        }
    });
    mask_keys(&mask_keys(&text, SECRET_PREFIX), E2B_PREFIX)
}

fn mask_keys(text: &str, prefix: &str) -> String {
    let mut pieces = text.split(prefix);
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(2 * SECRET_BYTES) {
            Some((digits, rest)) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                masked.extend([MASK, rest]);
            }
            _ => masked.extend([prefix, piece]),
        }
    }
    masked
}

pub(crate) fn check_search(filter: &AuditFilter) -> Result<(), Error> {
    check_label("search", filter.search.as_deref())
}

impl Service {
    /// Stores how something ended. It has happened by now, so a failure can only be logged.
    pub(crate) async fn complete_entry(&self, entry: &AuditEntry) {
        if let Err(error) = self.store.update_audit_entry(entry).await
            && !self.is_draining()
        {
            tracing::error!(%error, entry = entry.id.as_str(), "could not complete an audit entry");
        }
    }

    /// The entries of the caller's tenant.
    pub async fn audit_entries(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        let user = caller.oversee(Role::Administer, filter.user.as_deref())?;
        check_search(filter)?;
        let filter = AuditFilter {
            user,
            tenant: Some(caller.tenant.clone()),
            ..filter.clone()
        };
        Ok(self.store.audit_entries(&filter, paging).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_keys_are_masked_and_ordinary_code_is_not() {
        let env = ["hunter22", "hunter22-longer", "1"].map(String::from);
        let code = format!(
            "fh_1 = ['hunter22-longer', 'hunter22', 'fh_{}']",
            "ab".repeat(SECRET_BYTES)
        );
        assert_eq!(mask_secrets(&code, &env), "fh_1 = ['***', '***', '***']");
    }
}
