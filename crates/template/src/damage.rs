//! Whether a finished build can still run.

use std::fs;

use fumehood_types::{Message, msg};

use crate::{Error, Stamp, Template, inventory, manifest};

/// Left by a full check that failed. It makes quick checks full ones, in every process.
const NOTE: &str = "damaged";
pub const DELETED: Message = msg!("template-deleted");

/// How closely to look for damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The folder and the interpreter, in a few system calls.
    Quick,
    /// Also the presence and size of every file.
    Full,
}

impl Template {
    /// Why it cannot run, as a clause that names no path of the host.
    pub fn find_damage(&self, depth: Depth) -> Option<Message> {
        if !self.dir.exists() {
            return Some(DELETED);
        }
        if !self.system.is_own() && self.interpreter.is_gone() {
            return Some(msg!("template-python-gone", self.python_version));
        }
        let folder = self.lease.leased_folder();
        let missing = |path| inventory::compare_file(&folder, path, None);
        if let Some(damage) = missing(manifest::FILE_NAME).or_else(|| missing("venv/bin/python")) {
            return Some(damage);
        }
        let note = folder.join(NOTE);
        let is_noted = note.exists();
        if depth == Depth::Quick && !is_noted {
            return None;
        }
        let damage = inventory::compare(&folder, &self.packages);
        // A read-only cache does without the note.
        let _ = match (&damage, is_noted) {
            (Some(_), false) => fs::write(note, ""),
            (None, true) => fs::remove_file(note),
            _ => Ok(()),
        };
        damage
    }

    /// Whether it was deleted from outside. Fumehood never deletes a build that is in use.
    pub fn was_deleted(&self) -> bool {
        self.lease.was_deleted()
    }

    /// Changes when the host's Python is updated.
    pub fn python_stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.interpreter.executable).filter(|_| !self.system.is_own())
    }

    pub(crate) fn intact(self, depth: Depth) -> Result<Self, Error> {
        match self.find_damage(depth) {
            Some(reason) => Err(Error::unusable(&self.name, reason)),
            None => Ok(self),
        }
    }
}
