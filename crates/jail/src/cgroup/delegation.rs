//! Version 2 lets a cgroup hold processes or hand controllers to its children, never both. So the
//! supervisor steps down into a leaf, and steps back when it ends.

use std::fs;
use std::path::{Path, PathBuf};

use super::{read, write};
use crate::{Context, Error};

const REQUIRED: [&str; 2] = ["memory", "pids"];
const CONTROL: &str = "cgroup.subtree_control";

pub(super) struct Delegation {
    own: PathBuf,
    claimed: PathBuf,
    controllers: Vec<&'static str>,
    stepped_down: bool,
}

impl Delegation {
    /// Makes controllers available to the children of `claimed`, a child of `own`.
    pub fn arrange(own: &Path, claimed: &Path) -> Result<Self, Error> {
        let offered = read(&own.join("cgroup.controllers"))?;
        let is_offered = |name: &&str| offered.split_whitespace().any(|word| word == *name);
        if let Some(missing) = REQUIRED.into_iter().find(|name| !is_offered(name)) {
            return Err(Error::NoCgroup(format!(
                "the {missing} controller is not delegated to {}",
                own.display()
            )));
        }
        let mut delegation = Self {
            own: own.to_owned(),
            claimed: claimed.to_owned(),
            controllers: REQUIRED
                .into_iter()
                .chain(["cpu"])
                .filter(is_offered)
                .collect(),
            stepped_down: false,
        };
        // Only the root of the hierarchy lacks this file, and it is exempt from the rule.
        if own.join("cgroup.type").exists() {
            if read(&own.join("cgroup.procs"))?.lines().count() > 1 {
                return Err(Error::NoCgroup(format!(
                    "other processes share the cgroup {}",
                    own.display()
                )));
            }
            let leaf = claimed.join("supervisor");
            fs::create_dir(&leaf).context("create the supervisor's cgroup")?;
            write(&leaf.join("cgroup.procs"), "0")?;
            delegation.stepped_down = true;
        }
        delegation.switch(own, '+')?;
        delegation.switch(claimed, '+')?;
        Ok(delegation)
    }

    pub fn has(&self, controller: &str) -> bool {
        self.controllers.contains(&controller)
    }

    fn switch(&self, folder: &Path, sign: char) -> Result<(), Error> {
        let changes: Vec<_> = self
            .controllers
            .iter()
            .map(|name| format!("{sign}{name}"))
            .collect();
        write(&folder.join(CONTROL), changes.join(" "))
    }
}

impl Drop for Delegation {
    fn drop(&mut self) {
        if self.stepped_down {
            let _ = self.switch(&self.claimed, '-');
            let _ = self.switch(&self.own, '-');
            let _ = write(&self.own.join("cgroup.procs"), "0");
        }
    }
}
