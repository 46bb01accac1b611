//! Describing, finding, moving and removing files and folders.

use std::collections::BTreeMap;
use std::path::Path;

use axum::Json;
use fumehood_http::{JsonBody, Problem, Query};
use fumehood_service::{Error, WorkspaceAccess, WorkspaceEntry};
use fumehood_types::err;
use globset::GlobBuilder;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::access::Files;
use super::list::JsonList;
use super::unsupported;

/// The sandbox's only user and group.
const OWNER: &str = "user";
const MAX_PATTERN_BYTES: usize = 1024;
const MAX_PATHS: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Permission {
    /// Octal digits, as a decimal number.
    mode: Option<u32>,
    owner: Option<String>,
    group: Option<String>,
}

impl Permission {
    /// The bits to set, if any.
    pub fn check(&self) -> Result<Option<u32>, Problem> {
        let mut names = self.owner.iter().chain(&self.group);
        if names.any(|name| !name.is_empty() && name != OWNER) {
            return Err(unsupported(
                "other users. Leave out owner and group, which are `user`",
            ));
        }
        let read = |digits: u32| {
            let bits = u32::from_str_radix(&digits.to_string(), 8).ok();
            bits.filter(|bits| *bits <= 0o777).ok_or_else(|| {
                Problem::invalid("mode must be up to three octal digits, such as 644")
            })
        };
        self.mode
            .filter(|digits| *digits != 0)
            .map(read)
            .transpose()
    }
}

pub(super) fn check_count(paths: usize) -> Result<(), Problem> {
    if paths > MAX_PATHS {
        return Err(Problem::invalid(format!(
            "a request names at most {MAX_PATHS} paths"
        )));
    }
    Ok(())
}

/// Checks each before any is applied.
fn modes(wanted: &BTreeMap<String, Permission>) -> Result<Vec<(&String, Option<u32>)>, Problem> {
    check_count(wanted.len())?;
    wanted
        .iter()
        .map(|(path, permission)| Ok((path, permission.check()?)))
        .collect()
}

fn describe(entry: &WorkspaceEntry) -> Value {
    let kind = match entry.kind {
        "file" => "file",
        "folder" => "directory",
        "link" => "symlink",
        _ => "other",
    };
    json!({
        "path": entry.path,
        "type": kind,
        "size": entry.size_bytes,
        "modified_at": entry.modified_at,
        "created_at": entry.modified_at,
        "owner": OWNER,
        "group": OWNER,
        "mode": format!("{:o}", entry.mode & 0o777).parse::<u32>().ok(),
    })
}

async fn existing(files: &WorkspaceAccess, path: &str) -> Result<Option<WorkspaceEntry>, Error> {
    match files.stat(path).await {
        Err(Error::NotFound(_)) => Ok(None),
        found => found.map(Some),
    }
}

#[derive(Deserialize)]
pub(super) struct Paths {
    #[serde(default)]
    path: Vec<String>,
}

pub(super) async fn info(
    Files(files): Files,
    Query(paths): Query<Paths>,
) -> Result<Json<Value>, Problem> {
    check_count(paths.path.len())?;
    let mut found = Map::new();
    for path in paths.path {
        let entry = describe(&files.stat(&path).await?);
        found.insert(path, entry);
    }
    Ok(Json(found.into()))
}

#[derive(Deserialize)]
pub(super) struct Folder {
    path: String,
    depth: Option<usize>,
    pattern: Option<String>,
}

async fn entries(
    files: &WorkspaceAccess,
    path: &str,
    depth: usize,
) -> Result<Vec<WorkspaceEntry>, Error> {
    match files.list_levels(path, depth).await? {
        _ if depth == 0 => Ok(Vec::new()),
        (entries, false) => Ok(entries),
        (_, true) => err!(TooLarge, "adapter-folder-size"),
    }
}

pub(super) async fn list(
    Files(files): Files,
    Query(folder): Query<Folder>,
) -> Result<Json<Value>, Problem> {
    let entries = entries(&files, &folder.path, folder.depth.unwrap_or(1)).await?;
    Ok(Json(entries.iter().map(describe).collect()))
}

/// Finds what is not a folder, by its name or by its path from the folder.
pub(super) async fn search(
    Files(files): Files,
    Query(folder): Query<Folder>,
) -> Result<Json<Value>, Problem> {
    let pattern = folder.pattern.as_deref().unwrap_or("**");
    // The parser recurses into braces.
    if pattern.len() > MAX_PATTERN_BYTES || pattern.matches('{').count() > 16 {
        return Err(Problem::invalid(
            "a pattern has at most 1,024 bytes and 16 pairs of braces",
        ));
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let globs = glob.and_then(|glob| globset::GlobSetBuilder::new().add(glob).build());
    let globs = globs.map_err(|error| Problem::invalid(error.to_string()))?;
    let root = files.stat(&folder.path).await?.path;
    let entries = entries(&files, &folder.path, usize::MAX).await?;
    let is_found = |entry: &&WorkspaceEntry| {
        let path = Path::new(&entry.path);
        let names = [
            path.file_name().map(Path::new),
            path.strip_prefix(&root).ok(),
        ];
        entry.kind != "folder" && names.into_iter().flatten().any(|name| globs.is_match(name))
    };
    Ok(Json(
        entries.iter().filter(is_found).map(describe).collect(),
    ))
}

#[derive(Deserialize)]
pub(super) struct Move {
    src: String,
    dest: String,
}

pub(super) async fn rename(
    Files(files): Files,
    JsonList(moves): JsonList<Move>,
) -> Result<(), Problem> {
    check_count(moves.len())?;
    for Move { src, dest } in moves {
        files.rename(&src, &dest, false).await?;
    }
    Ok(())
}

pub(super) async fn set_permissions(
    Files(files): Files,
    JsonBody(wanted): JsonBody<BTreeMap<String, Permission>>,
) -> Result<(), Problem> {
    for (path, mode) in modes(&wanted)? {
        match mode {
            Some(mode) => files.set_mode(path, mode).await?,
            None => drop(files.stat(path).await?),
        }
    }
    Ok(())
}

/// A folder that exists keeps its mode.
pub(super) async fn create_folders(
    Files(files): Files,
    JsonBody(wanted): JsonBody<BTreeMap<String, Permission>>,
) -> Result<(), Problem> {
    for (path, mode) in modes(&wanted)? {
        let is_new = existing(&files, path).await?.is_none();
        let folder = files.create_folder(path).await?;
        if let Some(mode) = mode.filter(|mode| is_new && *mode != folder.mode) {
            files.set_mode(path, mode).await?;
        }
    }
    Ok(())
}

pub(super) async fn delete_files(
    Files(files): Files,
    Query(paths): Query<Paths>,
) -> Result<(), Problem> {
    delete(&files, &paths.path, false).await
}

pub(super) async fn delete_folders(
    Files(files): Files,
    Query(paths): Query<Paths>,
) -> Result<(), Problem> {
    delete(&files, &paths.path, true).await
}

/// What is missing is gone already.
async fn delete(
    files: &WorkspaceAccess,
    paths: &[String],
    takes_folders: bool,
) -> Result<(), Problem> {
    check_count(paths.len())?;
    for path in paths {
        match existing(files, path).await? {
            Some(entry) if entry.kind == "folder" && !takes_folders => {
                return Err(Problem::invalid(format!(
                    "{path:?} is a directory. Delete it as one"
                )));
            }
            Some(_) => files.delete(path).await?,
            None => {}
        }
    }
    Ok(())
}
