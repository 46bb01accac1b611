//! The kind of machine that a template's native code needs.

use std::env::consts::ARCH;
use std::fs;
use std::process::Command;

use fumehood_types::{Message, msg};
use serde::{Deserialize, Serialize};

use crate::error::{Error, InCache};
use crate::interpreter::Interpreter;
use crate::runner::Runner;
use crate::{Template, site};

/// Prints `glibc 2.36`, or fails where the C library is another.
const ASK_FOR_LIBC: &str = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))";

#[derive(Serialize, Deserialize)]
pub(super) struct Platform {
    architecture: String,
    /// `None` if no wheel has native code.
    libc: Option<Libc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Libc {
    Glibc(u32, u32),
    Musl,
}

impl Platform {
    pub fn needed_by(template: &Template) -> Result<Self, Error> {
        let site = site::folder(&template.dir)?;
        let entries = fs::read_dir(&site).in_cache("list", &site)?.flatten();
        let wheels = entries.flat_map(|entry| fs::read_to_string(entry.path().join("WHEEL")));
        Ok(Self {
            architecture: ARCH.to_owned(),
            libc: wheels.filter_map(|wheel| oldest_libc(&wheel)).max(),
        })
    }

    pub fn check_architecture(&self) -> Result<(), Message> {
        if self.architecture == ARCH {
            return Ok(());
        }
        let needed = &self.architecture;
        Err(msg!("template-other-architecture", needed, arch = ARCH))
    }

    pub fn check_libc(&self, python: &Interpreter, runner: Runner) -> Result<(), Message> {
        let Some(needed) = self.libc else {
            return Ok(());
        };
        let mut command = Command::new(&python.executable);
        command.args(["-I", "-c", ASK_FOR_LIBC]);
        let answer = runner.with_short_timeout().run(&mut command);
        let answer = answer.map_err(|error| error.to_string())?.stdout;
        let actual = answer.trim().strip_prefix("glibc ");
        let actual = actual.and_then(|it| glibc(it, '.')).unwrap_or(Libc::Musl);
        if needed <= actual && (actual != Libc::Musl || needed == actual) {
            return Ok(());
        }
        Err(msg!("template-other-libc", needed, actual))
    }
}

impl std::fmt::Display for Libc {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Glibc(major, minor) => write!(formatter, "glibc {major}.{minor}"),
            Self::Musl => write!(formatter, "musl"),
        }
    }
}

/// Reads a wheel's `Tag: cp311-cp311-manylinux_2_28_x86_64` lines, of which any one will do.
fn oldest_libc(wheel: &str) -> Option<Libc> {
    let tags = wheel.lines().filter_map(|line| line.strip_prefix("Tag: "));
    let platforms = tags.flat_map(|tag| tag.split(['-', '.']));
    let needs = platforms.filter_map(|platform| match platform.split_once('_')? {
        ("manylinux", version) => glibc(version, '_'),
        ("manylinux1" | "manylinux2010" | "manylinux2014", _) => Some(Libc::Glibc(2, 17)),
        ("musllinux", _) => Some(Libc::Musl),
        _ => None,
    });
    needs.min()
}

fn glibc(version: &str, separator: char) -> Option<Libc> {
    let mut numbers = version.split(separator).map(|number| number.parse().ok());
    Some(Libc::Glibc(numbers.next()??, numbers.next()??))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_needs_the_oldest_library_that_it_names() {
        let both = "Tag: cp311-cp311-manylinux_2_28_x86_64\nTag: cp311-cp311-manylinux_2_9_x86_64";
        assert_eq!(oldest_libc(both), Some(Libc::Glibc(2, 9)));
        assert_eq!(
            oldest_libc("Tag: cp311-abi3-musllinux_1_2_aarch64"),
            Some(Libc::Musl)
        );
        assert_eq!(oldest_libc("Tag: py3-none-any"), None);
    }
}
