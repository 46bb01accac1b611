//! Whether a path that is written in the code lies in the profile's folders.

use fumehood_policy::CodeRules;

use crate::meaning::{Meaning, Text};

const WORKSPACE: &str = "/workspace";
const HOME: &str = "/tmp";
const STREAMS: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
    /// `chdir`, which reads, and changes what later relative paths mean.
    Enter,
}

impl Access {
    /// From the mode of an `open`.
    pub fn by_mode(mode: Option<&Meaning>) -> Self {
        // After a colon comes a compression, as in `r:xz`.
        let mode = mode.and_then(Meaning::whole_text).unwrap_or_default();
        let mode = mode.split([':', '|']).next().unwrap_or_default();
        if mode.contains(['w', 'a', 'x', '+']) {
            Self::Write
        } else {
            Self::Read
        }
    }
}

pub(crate) struct Folders<'r> {
    rules: &'r CodeRules,
    /// `None` once the code has gone to a folder that it computes.
    current: Option<String>,
}

impl<'r> Folders<'r> {
    pub fn new(rules: &'r CodeRules) -> Self {
        Self {
            rules,
            current: Some(WORKSPACE.to_owned()),
        }
    }

    pub fn allowed(&self, access: Access) -> Vec<&'r str> {
        let readable = self.rules.readable_paths.iter();
        let readable = readable.filter(|_| access != Access::Write);
        let mut folders: Vec<_> = readable
            .chain(&self.rules.writable_paths)
            .map(String::as_str)
            .collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// The absolute path, if it is certain to be outside.
    pub fn outside(&mut self, path: &Meaning, access: Access) -> Option<String> {
        let path = match path {
            Meaning::Text(text) => self.absolute(text),
            _ => None,
        };
        if access == Access::Enter {
            let whole = path.clone().filter(|path| path.is_whole);
            self.current = whole.map(|path| path.start);
        }
        let path = path?;
        // `makedirs(".", exist_ok=True)` writes nothing.
        let is_given = |folder: &String| path.is_whole && *folder == path.start;
        let passes = STREAMS.contains(&path.start.as_str())
            || self.rules.readable_paths.iter().any(is_given)
            || (self.allowed(access).iter()).any(|folder| may_be_in(&path, folder));
        (!passes).then(|| path.start + if path.is_whole { "" } else { "…" })
    }

    fn absolute(&self, text: &Text) -> Option<Text> {
        let written = text.start.strip_prefix("file://").unwrap_or(&text.start);
        // Readers such as pandas' also take a URL, or the content itself.
        if written.is_empty()
            || written.contains("://")
            || written.contains('\n')
            || written.starts_with(['{', '[', '<', ':'])
            || (!text.is_whole && !written.contains('/') && written.starts_with("http"))
        {
            return None;
        }
        let full = match written.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{HOME}{rest}"),
            _ if written.starts_with('/') => written.to_owned(),
            _ => format!("{}/{written}", self.current.as_ref()?),
        };
        let start = match full.rsplit_once('/') {
            Some((folder, unfinished)) if !text.is_whole => {
                format!("{}/{unfinished}", normalized(folder))
            }
            _ => normalized(&full),
        };
        Some(Text {
            start: if start.is_empty() { "/".into() } else { start },
            is_whole: text.is_whole,
        })
    }
}

/// Without `.`, `..` or a final slash. The root is empty.
fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.into_iter().flat_map(|part| ["/", part]).collect()
}

fn may_be_in(path: &Text, folder: &str) -> bool {
    let rest = path.start.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        || (!path.is_whole && folder.starts_with(&path.start))
}
