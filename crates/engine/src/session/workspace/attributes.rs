//! Extended attributes, in which other protocols keep a file's metadata.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rustix::fs::{OFlags, XattrFlags, getxattr, listxattr, setxattr};

use super::{Workspace, open};
use crate::folders::path_of;

/// For a file's names together, and for its values together. The code can set more.
const MAX_BYTES: usize = 8 * 1024;

impl Workspace {
    /// Those whose names begin with `prefix`, without it, as far as they fit the limit.
    pub fn attributes(&self, path: &Path, prefix: &str) -> io::Result<BTreeMap<String, String>> {
        self.act(|root| {
            let opened = open(root, path, OFlags::PATH)?;
            let file = &path_of(&opened);
            let mut names = vec![0; MAX_BYTES];
            let mut value = vec![0; MAX_BYTES];
            let length = listxattr(file, &mut names[..])?;
            let mut found = BTreeMap::new();
            let mut room = MAX_BYTES;
            for name in String::from_utf8_lossy(&names[..length]).split('\0') {
                if let Some(short) = name.strip_prefix(prefix)
                    && let Ok(length) = getxattr(file, name, &mut value[..room])
                    && length <= room
                {
                    room -= length;
                    let text = String::from_utf8_lossy(&value[..length]);
                    found.insert(short.to_owned(), text.into_owned());
                }
            }
            Ok(found)
        })
    }

    pub fn set_attributes(
        &self,
        path: &Path,
        prefix: &str,
        attributes: &BTreeMap<String, String>,
    ) -> io::Result<()> {
        self.act(|root| {
            let opened = open(root, path, OFlags::PATH)?;
            let file = &path_of(&opened);
            attributes.iter().try_for_each(|(name, value)| {
                let name = format!("{prefix}{name}");
                Ok(setxattr(file, name, value.as_bytes(), XattrFlags::empty())?)
            })
        })
    }
}
