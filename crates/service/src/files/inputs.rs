//! Finds the files that a run names, and chooses the names under which it sees them.

use std::collections::HashSet;

use fumehood_engine::InputFile;
use fumehood_types::{FileId, Input, Owner, StoredFile, err, msg, names};

use super::{Files, refuse_if_held};
use crate::Error;

impl Files {
    pub(crate) async fn find_inputs(
        &self,
        owner: &Owner,
        conversation: Option<&str>,
        wanted: &[String],
    ) -> Result<Vec<StoredFile>, Error> {
        let mut files: Vec<StoredFile> = Vec::new();
        for reference in wanted {
            let file = match conversation {
                _ if FileId::parse(reference).is_some() => {
                    self.owned_file(owner, reference).await?
                }
                Some(conversation) => self
                    .store
                    .file_named(owner, conversation, reference)
                    .await?
                    .ok_or_else(|| Error::NotFound(msg!("file-not-in-conversation", reference)))?,
                None => return err!(NotFound, "file-unknown-input", reference),
            };
            refuse_if_held(&file)?;
            if files.iter().all(|other| other.id != file.id) {
                files.push(file);
            }
        }
        Ok(files)
    }

    pub(crate) fn name_inputs(
        &self,
        records: &[StoredFile],
        mut taken: HashSet<String>,
    ) -> (Vec<Input>, Vec<InputFile>) {
        // A name that is already safe goes to its own file, never to one that was renamed.
        let keeps_name: Vec<_> = records
            .iter()
            .map(|record| {
                names::safe_name(&record.name) == record.name && taken.insert(record.name.clone())
            })
            .collect();
        let mut staged: Vec<_> = records
            .iter()
            .zip(keeps_name)
            .map(|(record, keeps_name)| InputFile {
                name: if keeps_name {
                    record.name.clone()
                } else {
                    names::claim_unique(&names::safe_name(&record.name), &mut taken)
                },
                alias: None,
                source: self.cluster.content_path(record),
            })
            .collect();
        let mut inputs = Vec::new();
        for (record, file) in records.iter().zip(&mut staged) {
            if names::is_usable_as_is(&record.name) && taken.insert(record.name.clone()) {
                file.alias = Some(record.name.clone());
            }
            inputs.push(Input {
                id: record.id.clone(),
                name: record.name.clone(),
                path: format!("input/{}", file.name),
                read: None,
            });
        }
        (inputs, staged)
    }
}

/// An input's name in `input/`.
pub(crate) fn name_in_sandbox(input: &Input) -> &str {
    input.path.strip_prefix("input/").unwrap_or(&input.path)
}
