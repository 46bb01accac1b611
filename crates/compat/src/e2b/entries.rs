//! Files as `envd` describes them.

use std::path::Path;

use fumehood_service::{WorkspaceAccess, WorkspaceEntry};
use serde_json::{Value, json};

use super::USER;
use super::failure::Failure;

/// A file's metadata is its extended attributes whose names begin with this.
pub(super) const METADATA_PREFIX: &str = "user.e2b.";
const MAX_LINKS_FOLLOWED: usize = 8;

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) async fn describe(
    files: &WorkspaceAccess,
    entry: WorkspaceEntry,
) -> Result<Value, Failure> {
    Ok(describe_all(files, vec![entry])
        .await?
        .pop()
        .unwrap_or_default())
}

pub(super) async fn describe_all(
    files: &WorkspaceAccess,
    entries: Vec<WorkspaceEntry>,
) -> Result<Vec<Value>, Failure> {
    let paths = entries.iter().map(|entry| entry.path.as_str());
    let metadata = files.attributes(paths.collect(), METADATA_PREFIX).await?;
    let mut described = Vec::new();
    for (entry, metadata) in entries.iter().zip(metadata) {
        let mut fields = json!({
            "name": name_of(&entry.path),
            "path": entry.path,
            "type": file_type(entry),
            "size": entry.size_bytes.to_string(),
            "mode": entry.mode & 0o777,
            "permissions": permissions(entry),
            "owner": USER,
            "group": USER,
            "modifiedTime": entry.modified_at,
            "metadata": metadata,
        });
        if let Some(target) = &entry.link_target {
            fields["isSymlink"] = true.into();
            fields["symlinkTarget"] = target.as_str().into();
            if let Some(reached) = follow(files, &entry.path, target).await {
                fields["type"] = file_type(&reached).into();
                fields["symlinkTarget"] = reached.path.into();
            }
        }
        described.push(fields);
    }
    Ok(described)
}

/// What a link leads to, if that exists and can be reached.
async fn follow(files: &WorkspaceAccess, link: &str, target: &str) -> Option<WorkspaceEntry> {
    let mut next = Path::new(link).parent()?.join(target);
    for _ in 0..MAX_LINKS_FOLLOWED {
        let entry = files.stat(next.to_str()?).await.ok()?;
        match &entry.link_target {
            Some(target) => next = Path::new(&entry.path).parent()?.join(target),
            None => return Some(entry),
        }
    }
    None
}

fn file_type(entry: &WorkspaceEntry) -> &'static str {
    match entry.kind {
        "file" => "FILE_TYPE_FILE",
        "folder" => "FILE_TYPE_DIRECTORY",
        "link" => "FILE_TYPE_SYMLINK",
        _ => "FILE_TYPE_UNSPECIFIED",
    }
}

/// Such as `drwxr-xr-x`.
fn permissions(entry: &WorkspaceEntry) -> String {
    let kind = match entry.kind {
        "folder" => 'd',
        "link" => 'L',
        _ => '-',
    };
    let bits = "rwxrwxrwx".char_indices().map(|(at, letter)| {
        let is_set = entry.mode & (0o400 >> at) != 0;
        if is_set { letter } else { '-' }
    });
    [kind].into_iter().chain(bits).collect()
}
