//! The files that a model may name, and the ways in which it names them.

use std::collections::HashSet;

use fumehood_policy::artifact_path;
use fumehood_service::{FileFilter, Paging};
use fumehood_types::{FileId, FileKind, Handling, RunResult, StoredFile, names};

use crate::Toolkit;
use crate::budget::shorten;
use fumehood_service::Error;
use fumehood_service::check_list;

const MAX_LISTED: u32 = 500;
const MAX_NAMED: usize = 30;
const MAX_NAME_CHARACTERS: usize = 200;

impl Toolkit {
    /// The newest file of each name, newest first, and whether there are older ones still.
    pub(crate) async fn conversation_files(&self) -> Result<(Vec<StoredFile>, bool), Error> {
        if self.conversation().is_none() {
            return Ok((Vec::new(), false));
        }
        let filter = FileFilter {
            conversation: self.options.conversation.clone(),
            ..FileFilter::default()
        };
        let paging = Paging {
            limit: MAX_LISTED,
            cursor: None,
        };
        let mut page = self
            .service
            .files
            .list(&self.caller, self.user(), &filter, &paging)
            .await?;
        let mut seen = HashSet::new();
        page.items
            .retain(|file| seen.insert(name_of(file).to_owned()));
        Ok((page.items, page.next_cursor.is_some()))
    }

    pub(crate) async fn find_inputs(&self, wanted: &[String]) -> Result<Vec<String>, Error> {
        check_list("input_files", Some(wanted))?;
        let mut ids = Vec::new();
        for reference in wanted {
            ids.push(self.find_file(reference).await?.id.to_string());
        }
        Ok(ids)
    }

    /// By id, by name, or by the path at which code sees it.
    pub(crate) async fn find_file(&self, reference: &str) -> Result<StoredFile, Error> {
        if FileId::parse(reference).is_some() {
            return self
                .service
                .files
                .get(&self.caller, self.user(), reference)
                .await;
        }
        let path = artifact_path(reference);
        let bare = ["input/", "data/", "user_files/", "/mnt/data/"]
            .into_iter()
            .find_map(|folder| path.strip_prefix(folder))
            .unwrap_or(path);
        for name in [reference, path, bare] {
            if let Some(conversation) = self.conversation()
                && let files = &self.service.files
                && let Some(file) = files
                    .named(&self.caller, self.user(), conversation, name)
                    .await?
            {
                return Ok(file);
            }
        }
        let (files, _) = self.conversation_files().await?;
        let renamed = files
            .iter()
            .find(|file| names::safe_name(&file.name) == bare);
        renamed.cloned().ok_or_else(|| {
            let advice = match name_some(files.iter()) {
                names if names.is_empty() => "There are no files; ask the user for it".to_owned(),
                names => format!("The files are: {names}"),
            };
            Error::NotFound(format!("there is no file {reference:?}. {advice}").into())
        })
    }

    /// The usual cause of a missing file is that the model did not ask for it.
    pub(crate) async fn hint_at_inputs(&self, result: &RunResult) -> Option<String> {
        let error = result.error.as_ref()?;
        let says_missing = |text: &str| text.contains("No such file") || text.contains("ENOENT");
        if error.name != "FileNotFoundError" && !says_missing(&error.message) {
            return None;
        }
        let (files, _) = self.conversation_files().await.ok()?;
        let is_attached = |file: &StoredFile| result.inputs.iter().any(|input| input.id == file.id);
        let names = name_some(files.iter().filter(|file| {
            !is_attached(file) && (file.kind == FileKind::Upload || result.session_id.is_none())
        }));
        (!names.is_empty())
            .then(|| format!("Code sees these only if input_files names them: {names}"))
    }
}

fn name_of(file: &StoredFile) -> &str {
    file.path.as_ref().unwrap_or(&file.name)
}

/// Quoted as JSON, which is how the model must write them, and which keeps a name from posing as
/// an instruction.
pub(crate) fn name_some<'a>(files: impl Iterator<Item = &'a StoredFile>) -> String {
    let mut usable = files.filter(|file| file.handling != Handling::Review);
    let mut names: Vec<_> = usable
        .by_ref()
        .take(MAX_NAMED)
        .map(|file| shorten(name_of(file), MAX_NAME_CHARACTERS))
        .map(|name| serde_json::Value::from(name).to_string())
        .collect();
    let rest = usable.count();
    names.extend((rest > 0).then(|| format!("and {rest} older ones")));
    names.join(", ")
}
