//! The uploads in a session's `input` folder.

use std::collections::HashSet;

use fumehood_engine::InputFile;
use fumehood_types::{Input, StoredFile, err, names};

use super::SessionSandbox;
use crate::admission::{Admitted, Code};
use crate::files::name_in_sandbox;
use crate::{Error, InSession, check_list};

const MAX_INPUTS: usize = 1000;

/// The display name of one of `inputs`, if it answers to that too.
pub(super) fn alias_of<'a>(input: &'a Input, inputs: &[Input]) -> Option<&'a str> {
    let is_free = inputs
        .iter()
        .all(|other| name_in_sandbox(other) != input.name);
    (is_free && names::is_usable_as_is(&input.name)).then_some(&input.name)
}

impl InSession {
    /// Makes uploads visible in the sandbox. Returns all of the session's inputs.
    pub async fn attach_inputs(&self, wanted: &[String]) -> Result<Vec<Input>, Error> {
        check_list("input_files", Some(wanted))?;
        self.profile()?.check_inputs(wanted.len())?;
        let files = self
            .sessions
            .files
            .find_inputs(&self.owner, self.info().conversation.as_deref(), wanted)
            .await?;
        // No request of a run under way shows these.
        if !self.runs().is_empty() {
            self.shared.note_unseen_code();
        }
        self.open_with(None, &files).await?;
        Ok(self.info().inputs)
    }

    /// Refuses to go on if a file that an approver was shown has given way to another.
    pub(crate) fn require_same_inputs(&self, code: &Admitted<Code>) -> Result<(), Error> {
        let shown: Vec<_> = code.earlier_inputs().filter(|_| code.was_shown()).collect();
        let is_replacement = |now: &&Input| {
            let mut namesakes = shown.iter().filter(|then| then.name == now.name).peekable();
            namesakes.peek().is_some() && namesakes.all(|then| then.id != now.id)
        };
        match self.info.lock().inputs.iter().find(is_replacement) {
            Some(input) => err!(Conflict, "session-input-replaced", input.name),
            None => Ok(()),
        }
    }

    /// On another machine the folder is empty. An input that is no longer stored stays away.
    pub(super) async fn restore_inputs(&self, open: &SessionSandbox) -> Result<(), Error> {
        let (sessions, inputs) = (&self.sessions, self.info().inputs);
        let folder = sessions.session_folder(&self.id).join("input");
        for input in &inputs {
            let name = name_in_sandbox(input).to_owned();
            if folder.join(&name).exists() {
                continue;
            }
            let Some(file) = sessions.store.file(&input.id).await? else {
                self.update(None, |info| {
                    info.inputs.retain(|other| other.id != input.id);
                })
                .await?;
                continue;
            };
            let _here = sessions
                .cluster
                .fetch_files(std::slice::from_ref(&file))
                .await?;
            let staged = InputFile {
                name,
                alias: alias_of(input, &inputs).map(str::to_owned),
                source: sessions.cluster.content_path(&file),
            };
            open.sandbox.attach_inputs(vec![staged]).await?;
        }
        Ok(())
    }

    /// A file takes the place of an earlier input of the same name, as a corrected upload should.
    pub(super) async fn stage_inputs(
        &self,
        open: &SessionSandbox,
        files: &[StoredFile],
    ) -> Result<(), Error> {
        if files.is_empty() {
            return Ok(());
        }
        let mut inputs = self.info().inputs;
        let files: Vec<_> = files
            .iter()
            .filter(|file| inputs.iter().all(|input| input.id != file.id))
            .cloned()
            .collect();
        inputs.retain(|input| files.iter().all(|file| file.name != input.name));
        if inputs.len() + files.len() > MAX_INPUTS {
            return err!(Invalid, "session-input-limit", max = MAX_INPUTS);
        }
        let aliases = inputs
            .iter()
            .map(|input| input.name.as_str())
            .filter(|name| names::is_usable_as_is(name));
        let taken: HashSet<_> = inputs
            .iter()
            .map(name_in_sandbox)
            .chain(aliases)
            .map(str::to_owned)
            .collect();
        let (added, staged): (_, Vec<InputFile>) = self.sessions.files.name_inputs(&files, taken);
        if !staged.is_empty() {
            let _here = self.sessions.cluster.fetch_files(&files).await?;
            open.sandbox.attach_inputs(staged).await?;
            self.update(None, |info| info.inputs = [inputs, added].concat())
                .await?;
        }
        Ok(())
    }
}
