//! Finds the Node that runs JavaScript and TypeScript.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fumehood_types::{Message, msg};

use crate::settings::Settings;

const OLDEST_VERSION: u32 = 20;

/// The real program, even behind a version manager's shim, or why there is none.
pub fn find(settings: &Settings) -> Result<PathBuf, Message> {
    let name = settings.node.as_deref().unwrap_or(Path::new("node"));
    let mut command = Command::new(name);
    command
        .args(["-p", "process.versions.node + ' ' + process.execPath"])
        .env_remove("NODE_OPTIONS")
        .stdin(Stdio::null());
    let output = command
        .output()
        .map_err(|error| msg!("cli-node-not-started", name, error))?;
    let answer = String::from_utf8_lossy(&output.stdout);
    let (version, path) = answer
        .trim_end()
        .split_once(' ')
        .ok_or_else(|| msg!("cli-not-node", name))?;
    if version
        .split('.')
        .next()
        .and_then(|major| major.parse().ok())
        .is_none_or(|major: u32| major < OLDEST_VERSION)
    {
        return Err(msg!("cli-node-too-old", name, version));
    }
    std::fs::canonicalize(path).map_err(|error| msg!("cli-node-unreadable", path, error))
}
