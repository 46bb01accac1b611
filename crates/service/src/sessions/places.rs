//! From a path as a client gives it, to a place in a session's sandbox.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use fumehood_engine::{Session, Workspace};
use fumehood_types::msg;

pub(super) enum Places {
    /// Paths are reported relative to it.
    Workspace(Workspace),
    /// Each folder by its path in the sandbox. A relative path starts from the first.
    Absolute(Vec<(PathBuf, Workspace)>),
}

pub(super) struct Place {
    pub files: Workspace,
    /// What a reported path begins with.
    pub prefix: PathBuf,
    pub path: PathBuf,
}

impl Places {
    pub fn writable_in(sandbox: &Session, home: Option<&str>) -> Self {
        let names = home.into_iter().chain(["/workspace"]);
        let folders = names.map(|name| (name.into(), sandbox.workspace()));
        Self::Absolute(
            folders
                .chain([("/tmp".into(), sandbox.temporary_files())])
                .chain(sandbox.mounted_files())
                .collect(),
        )
    }

    pub fn find(&self, text: &str) -> io::Result<Place> {
        let folders = match self {
            Self::Absolute(folders) => folders,
            Self::Workspace(files) => {
                return Ok(Place {
                    files: files.clone(),
                    prefix: PathBuf::new(),
                    path: Workspace::parse_path(text)?,
                });
            }
        };
        let whole = absolute(&folders[0].0, text);
        for (prefix, files) in folders {
            if let Ok(rest) = whole.strip_prefix(prefix) {
                return Ok(Place {
                    files: files.clone(),
                    prefix: prefix.clone(),
                    path: Workspace::parse_path(&rest.to_string_lossy())?,
                });
            }
        }
        let names = folders
            .iter()
            .map(|(prefix, _)| prefix.display().to_string());
        Err(io::Error::new(
            ErrorKind::PermissionDenied,
            msg!(
                "session-unreachable",
                names = fumehood_policy::in_words(names)
            ),
        ))
    }
}

/// Judges `..` by the words alone. The kernel then keeps what is left beneath its folder.
fn absolute(start: &Path, text: &str) -> PathBuf {
    let given = Path::new(text);
    let mut whole = start.to_owned();
    for part in given.strip_prefix("~").unwrap_or(given).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            Component::CurDir => {}
            other => whole.push(other),
        }
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_made_absolute_as_a_shell_would() {
        for (given, whole) in [
            ("", "/home/user"),
            ("~/a/./b/", "/home/user/a/b"),
            ("~a", "/home/user/~a"),
            ("../../../tmp/a", "/tmp/a"),
            ("/tmp/../etc", "/etc"),
        ] {
            assert_eq!(absolute(Path::new("/home/user"), given), Path::new(whole));
        }
    }
}
