//! Reading, writing and listing files for a model: those of the workspace where the profile allows
//! that, and otherwise the conversation's uploads and checked artifacts.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fumehood_policy::artifact_path;
use fumehood_service::BlobKind;
use fumehood_types::{FileId, Handling, SessionId, StoredFile, err, msg};
use futures_util::stream;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use crate::arguments::Arguments;
use crate::conversation::REPLACED;
use crate::message::size;
use crate::pictures::is_viewable;
use crate::{Reply, Toolkit};
use fumehood_service::{Download, Error, UploadOptions, WorkspaceAccess, sha256};

/// Room for the line that says where to go on.
const FOOTER_CHARACTERS: usize = 120;
const MAX_COMPARED_BYTES: u64 = 8 * 1024 * 1024;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    #[default]
    #[serde(alias = "utf-8", alias = "utf8")]
    Text,
    Base64,
}

impl Toolkit {
    pub(crate) fn has_workspace(&self) -> bool {
        self.lasting_conversation().is_some() && self.profile.sessions.workspace_access
    }

    pub(crate) async fn workspace(&self) -> Result<Option<(SessionId, WorkspaceAccess)>, Error> {
        if self.has_workspace()
            && let Some(session) = self.default_session().await?
        {
            return Ok(Some((session.id().clone(), session.workspace().await?)));
        }
        Ok(None)
    }

    pub(crate) async fn read_file(&self, arguments: &Arguments) -> Result<Reply, Error> {
        let path: String = arguments.required("path")?;
        let offset = arguments.optional("offset")?.unwrap_or(0);
        let encoding = arguments.optional("encoding")?.unwrap_or_default();
        let may_show = |file: &StoredFile| {
            encoding == Encoding::Text && is_viewable(file.handling, &file.media_type)
        };
        let download = match self.workspace().await? {
            Some((session, workspace)) if FileId::parse(&path).is_none() => {
                let download = workspace.read(&path).await.map_err(|error| match error {
                    Error::NotFound(what) if self.service.conversations.take_news(&session) => {
                        Error::NotFound(format!("{what}. {REPLACED}").into())
                    }
                    other => other,
                })?;
                // Nothing has checked the workspace, so an image is shown only if an artifact has its bytes.
                match self.find_file(artifact_path(&path)).await {
                    Ok(file) if may_show(&file) && file.size_bytes <= MAX_COMPARED_BYTES => {
                        if sha256(read(download, 0, file.size_bytes + 1).await?) == file.sha256 {
                            return Ok(self.show_file(&file.id, &entry(&file)).await);
                        }
                        workspace.read(&path).await?
                    }
                    _ => download,
                }
            }
            _ => {
                let file = self.find_file(&path).await?;
                if may_show(&file) {
                    return Ok(self.show_file(&file.id, &entry(&file)).await);
                }
                let id = file.id.as_str();
                self.service
                    .files
                    .download(&self.caller, self.user(), id, BlobKind::Original)
                    .await?
            }
        };
        let text = page(download, offset, encoding, self.max_characters).await?;
        Ok(Reply::plain(&text, self.max_characters))
    }

    pub(crate) async fn write_file(&self, arguments: &Arguments) -> Result<Reply, Error> {
        let path: String = arguments.required("path")?;
        let content: String = arguments.required("content")?;
        let content = match arguments.optional("encoding")?.unwrap_or_default() {
            Encoding::Text => content.into_bytes(),
            Encoding::Base64 => BASE64_STANDARD
                .decode(content.replace(char::is_whitespace, ""))
                .map_err(|error| Error::Invalid(msg!("tool-not-base64", error)))?,
        };
        let written = size(content.len() as u64);
        let content = stream::iter([Ok(content.into())]);
        let text = match self.default_session().await? {
            Some(session) if self.has_workspace() => {
                let file = session.workspace().await?.write(&path, content).await?;
                format!("Wrote {written} to /workspace/{}.", file.path)
            }
            session => {
                let options = UploadOptions {
                    name: path,
                    user: self.options.user.clone(),
                    conversation: self.options.conversation.clone(),
                };
                let received = self.service.files.receive(&self.caller, content).await?;
                let upload = self
                    .service
                    .files
                    .keep_upload(&self.caller, received, options);
                let StoredFile { id, name, .. } = upload.await?;
                let advice = match session {
                    Some(session) => {
                        session.attach_inputs(&[id.to_string()]).await?;
                        "Code can read it by that name"
                    }
                    None => "Name it in input_files to read it",
                };
                format!("Stored {written} as {name:?} (id {id}). {advice}.")
            }
        };
        Ok(Reply::plain(&text, self.max_characters))
    }

    pub(crate) async fn list_files(&self, arguments: &Arguments) -> Result<Reply, Error> {
        let workspace = self.workspace().await?;
        let (mut lines, has_more): (Vec<_>, _) = if let Some((_, workspace)) = &workspace {
            let path: String = arguments.optional("path")?.unwrap_or_default();
            let is_recursive = arguments.optional("recursive")?.unwrap_or(false);
            let (entries, has_more) = workspace.list(&path, is_recursive).await?;
            let lines = entries.into_iter().map(|entry| match entry.link_target {
                Some(target) => format!("{} -> {target}", entry.path),
                None if entry.kind == "folder" => format!("{}/", entry.path),
                None => format!("{} ({})", entry.path, size(entry.size_bytes)),
            });
            (lines.collect(), has_more)
        } else {
            let (files, has_more) = self.conversation_files().await?;
            (files.iter().map(entry).collect(), has_more)
        };
        lines.sort();
        lines.extend(has_more.then(|| "[more are not listed]".to_owned()));
        lines.extend(lines.is_empty().then(|| "(no files)".to_owned()));
        let is_replaced =
            workspace.is_some_and(|(session, _)| self.service.conversations.take_news(&session));
        lines.extend(is_replaced.then(|| REPLACED.to_owned()));
        Ok(Reply::plain(&lines.join("\n"), self.max_characters))
    }
}

fn entry(file: &StoredFile) -> String {
    let held = if file.handling == Handling::Review {
        "; held for review"
    } else {
        ""
    };
    let name = file.path.as_ref().unwrap_or(&file.name);
    format!(
        "{name} ({}; id {}{held})",
        size(file.original_size_bytes()),
        file.id
    )
}

async fn read(download: Download, offset: u64, most: u64) -> Result<Vec<u8>, Error> {
    let (mut reader, mut bytes) = (StreamReader::new(download.content), Vec::new());
    tokio::io::copy(&mut (&mut reader).take(offset), &mut tokio::io::sink()).await?;
    reader.take(most).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

/// As much as fits, exactly as it is, and where to go on if that is not all.
async fn page(
    download: Download,
    offset: u64,
    encoding: Encoding,
    max_characters: usize,
) -> Result<String, Error> {
    let (total, room) = (download.size_bytes, max_characters - FOOTER_CHARACTERS);
    if offset >= total {
        return Ok(format!("(nothing: the file has {total} bytes)"));
    }
    let (text, used) = if encoding == Encoding::Base64 {
        let bytes = read(download, offset, room as u64 / 4 * 3).await?;
        (BASE64_STANDARD.encode(&bytes), bytes.len())
    } else {
        let bytes = read(download, offset, room as u64 * 4).await?;
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let text: String = valid.chars().take(room).collect();
        if text.contains('\0') || (text.chars().count() < room && text.len() < bytes.len()) {
            return err!(Invalid, "tool-not-text", size = size(total), offset);
        }
        let used = text.len();
        (text, used)
    };
    let end = offset + used as u64;
    Ok(if end < total {
        format!("{text}\n[{end} of {total} bytes; go on with offset={end}]")
    } else {
        text
    })
}
