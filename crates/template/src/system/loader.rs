//! Runs a root filesystem's programs during a build. Starting each through the root's own dynamic
//! loader gives it the root's libraries, and needs neither a `chroot` nor any privilege.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fumehood_types::msg;

use super::Root;
use crate::build::Place;
use crate::error::{Error, InCache};
use crate::interpreter::Interpreter;
use crate::runner::Runner;
use crate::tree::Tree;
use crate::{folder, venv};

const PROGRAM_FOLDERS: [&str; 2] = ["/usr/local/bin", "/usr/bin"];
const OLDEST_NODE: u32 = 20;

impl Root {
    /// Makes the template's environment run the root's Python from the host, until it is linked
    /// for good. Returns that Python as a sandbox sees it.
    pub fn lend_python(&self, named: Option<&Path>, place: Place) -> Result<Interpreter, Error> {
        let name = named.unwrap_or(Path::new("python3"));
        let program = self
            .find_program(name)
            .ok_or_else(|| self.unusable(msg!("template-root-lacks-python", name)))?;
        let launcher = place.scratch.join("python");
        self.write_launcher(&launcher, &program, &program)?;
        let mut interpreter = match Interpreter::probe(&launcher, place.runner) {
            Err(Error::BadPython { reason, .. }) => {
                let name = name.display();
                return Err(self.unusable(msg!("template-root-python", name, reason)));
            }
            other => other?,
        };
        // Python falls back on the prefix that it was built for, which here is the host's.
        if !interpreter.prefix.starts_with(self.path()) {
            return Err(self.unusable(msg!("template-no-library")));
        }
        venv::link(place.dir, &program, &interpreter)?;
        let python = place.dir.join("venv/bin/python");
        fs::remove_file(&python).in_cache("replace", &python)?;
        self.write_launcher(&python, &program, &python)?;
        interpreter.executable = program;
        Ok(interpreter.seen_through(|path| self.tree.inside(path)))
    }

    /// The path in the sandbox of the root's Node, if it is recent enough.
    pub fn find_node(&self, runner: Runner) -> Result<Option<PathBuf>, Error> {
        let Some(program) = self.find_program(Path::new("node")) else {
            return Ok(None);
        };
        let mut node = command(&self.tree, &program);
        let version = runner
            .with_short_timeout()
            .run(node.arg("--version"))?
            .stdout;
        let major = version.trim_start_matches('v').split('.').next();
        let is_recent = major.and_then(|major| major.parse().ok()) >= Some(OLDEST_NODE);
        Ok(is_recent.then(|| self.tree.inside(&program)))
    }

    fn find_program(&self, name: &Path) -> Option<PathBuf> {
        let paths = PROGRAM_FOLDERS.map(|folder| Path::new(folder).join(name));
        paths.iter().find_map(|path| self.tree.locate(path))
    }

    /// Python takes `known_as` for its own path, and so finds an environment around that.
    fn write_launcher(&self, path: &Path, program: &Path, known_as: &Path) -> Result<(), Error> {
        let words = self.command_line(program)?.map(|word| quote(&word));
        let script = format!(
            "#!/bin/sh\nPYTHONEXECUTABLE={} exec {} \"$@\"\n",
            quote(&known_as.to_string_lossy()),
            words.join(" ")
        );
        fs::write(path, script).in_cache("write", path)?;
        folder::set_mode(path, 0o755)
    }

    fn command_line(&self, program: &Path) -> Result<[String; 4], Error> {
        let loader = loader(&self.tree)
            .ok_or_else(|| self.unusable(msg!("template-no-loader", arch = ARCH)))?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let libraries = library_path(&self.tree, program);
        Ok([
            text(&loader),
            "--library-path".into(),
            libraries,
            text(program),
        ])
    }
}

/// Starts a program of `tree` with the tree's libraries first, and with its loader if it has one.
pub(crate) fn command(tree: &Tree, program: &Path) -> Command {
    let loader = loader(tree);
    let mut command = Command::new(loader.as_deref().unwrap_or(program));
    command.args(loader.map(|_| program)).env_clear();
    command.env("LD_LIBRARY_PATH", library_path(tree, program));
    command
}

fn loader(tree: &Tree) -> Option<PathBuf> {
    let loaders = [
        format!("lib64/ld-linux-{}.so.2", ARCH.replace('_', "-")),
        format!("lib/ld-linux-{ARCH}.so.1"),
        format!("lib/ld-musl-{ARCH}.so.1"),
    ];
    loaders.iter().find_map(|path| tree.locate(path))
}

fn library_path(tree: &Tree, program: &Path) -> String {
    let beside = tree.inside(program).with_file_name("../lib");
    let folders: [&str; 8] = [
        &beside.to_string_lossy(),
        "usr/local/lib",
        &format!("usr/lib/{ARCH}-linux-gnu"),
        &format!("lib/{ARCH}-linux-gnu"),
        "usr/lib64",
        "lib64",
        "usr/lib",
        "lib",
    ];
    let folders = folders.iter().filter_map(|path| tree.locate(path));
    let folders: Vec<_> = folders.map(|path| path.display().to_string()).collect();
    folders.join(":")
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
