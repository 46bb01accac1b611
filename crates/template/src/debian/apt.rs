//! The host's apt and dpkg-deb, with a state of their own in the scratch folder.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use fumehood_types::{Message, ToMessage, err, msg};
use sha2::{Digest, Sha256};

use super::host::STATUS;
use super::pins::Pin;
use super::sources;
use crate::build::Place;
use crate::definition::{DebianSection, Mirror};
use crate::error::{Error, InCache, OnFile};
use crate::folder;
use crate::runner::{Output, on_path};
use crate::tree::Tree;

const FIX: Message = msg!("template-fix-debian");

pub(super) struct Apt<'a> {
    pub dir: PathBuf,
    place: Place<'a>,
    /// What went wrong while fetching the lists. It matters only if a package is then missing.
    complaints: String,
}

impl<'a> Apt<'a> {
    /// Fetches the lists. What `base` has installed counts as being there.
    pub fn open(
        section: &DebianSection,
        mirror: Option<&Mirror>,
        base: &Tree,
        place: Place<'a>,
    ) -> Result<Self, Error> {
        let is_missing = |program: &&str| on_path(program).is_empty();
        if let Some(missing) = ["apt-get", "dpkg-deb"].into_iter().find(is_missing) {
            return err!(Other, "template-no-apt", missing);
        }
        let mut apt = Self {
            dir: place.scratch.join("apt"),
            place,
            complaints: String::new(),
        };
        for folder in [
            "empty",
            "sources",
            "lists/partial",
            "archives/partial",
            "files",
        ] {
            folder::create_readable(&apt.dir.join(folder))?;
        }
        sources::write(&apt, section, mirror, base)?;
        apt.write_settings(base)?;
        apt.complaints = apt.run(&["update"], &[])?.stderr;
        Ok(apt)
    }

    fn write_settings(&self, base: &Tree) -> Result<(), Error> {
        let ours = |name: &str| self.dir.join(name);
        let theirs = |path: &str, otherwise| base.locate(path).unwrap_or(ours(otherwise));
        self.write("status", &base.read(STATUS).unwrap_or_default())?;
        let paths = [
            // The host's own settings include hooks that would act on the host.
            ("Dir::Etc::Main", ours("absent")),
            ("Dir::Etc::Parts", ours("empty")),
            ("Dir::Etc::SourceList", ours("absent")),
            ("Dir::Etc::SourceParts", ours("sources")),
            (
                "Dir::Etc::Preferences",
                theirs("etc/apt/preferences", "absent"),
            ),
            (
                "Dir::Etc::PreferencesParts",
                theirs("etc/apt/preferences.d", "empty"),
            ),
            ("Dir::Etc::Trusted", theirs("etc/apt/trusted.gpg", "absent")),
            (
                "Dir::Etc::TrustedParts",
                theirs("etc/apt/trusted.gpg.d", "empty"),
            ),
            ("Dir::State", self.dir.clone()),
            ("Dir::State::status", ours("status")),
            ("Dir::Cache", self.dir.clone()),
            ("Dir::Log", self.dir.clone()),
        ];
        let mut settings = self.connection_settings()?;
        for (name, path) in paths {
            let _ = writeln!(settings, "{name} \"{}\";", path.display());
        }
        settings.push_str(
            "Acquire::Languages \"none\";\nAcquire::ForceHash \"SHA256\";\n\
             APT::Cmd::Pattern-Only \"true\";\nAPT::Install-Recommends \"false\";\n\
             Debug::NoLocking \"true\";\n",
        );
        self.write("apt.conf", &settings)
    }

    /// The host's proxies, certificates and time limits.
    fn connection_settings(&self) -> Result<String, Error> {
        let mut command = Command::new("apt-config");
        command.args(["dump", "--no-empty", "Acquire"]);
        let listing = self
            .place
            .runner
            .with_short_timeout()
            .run(&mut command)?
            .stdout;
        let is_wanted = |line: &&str| {
            line.matches('"').count() == 2
                && !["::IndexTargets", "::Languages"]
                    .iter()
                    .any(|part| line.contains(part))
        };
        Ok(listing
            .lines()
            .filter(is_wanted)
            .flat_map(|line| [line, "\n"])
            .collect())
    }

    /// Settings and sources may hold passwords.
    pub fn write(&self, name: &str, contents: &str) -> Result<(), Error> {
        let path = self.dir.join(name);
        File::create(&path).in_cache("write", &path)?;
        folder::set_mode(&path, 0o600)?;
        fs::write(&path, contents).in_cache("write", &path)
    }

    /// What has to be unpacked. A package that is asked for counts even if the base has it, since
    /// a sandbox sees only part of the host.
    pub fn resolve(&self, request: &[String]) -> Result<Vec<Pin>, Error> {
        let install = [
            "install",
            "--print-uris",
            "--reinstall",
            "--allow-downgrades",
        ];
        let action = msg!("template-resolve-debian");
        let listing = self.run(&install, request)?.or_fail(&action, FIX)?.stdout;
        let lines = listing.lines().filter(|line| line.starts_with('\''));
        let pins: Option<_> = lines.map(Pin::parse_listing).collect();
        pins.ok_or_else(|| failure(action, msg!("template-no-hash")))
    }

    /// The file of each pin, in order.
    pub fn download(&self, pins: &[Pin]) -> Result<Vec<PathBuf>, Error> {
        let action = msg!("template-download-debian");
        if !pins.is_empty() {
            let request: Vec<_> = pins.iter().map(Pin::request).collect();
            self.run(&["download"], &request)?.or_fail(&action, FIX)?;
        }
        let mut files = BTreeMap::new();
        for path in folder::files_in(&self.dir.join("files"), "deb")? {
            files.insert(sha256(&path)?, path);
        }
        let take = |pin: &Pin| {
            let complaint = msg!("template-wrong-hash", package = pin.request());
            files
                .remove(&pin.sha256)
                .ok_or_else(|| failure(&action, &complaint))
        };
        pins.iter().map(take).collect()
    }

    fn run(&self, command: &[&str], packages: &[String]) -> Result<Output, Error> {
        let mut apt = Command::new("apt-get");
        apt.arg("-qq")
            .args(command)
            .args(packages)
            .current_dir(self.dir.join("files"))
            .env("APT_CONFIG", self.dir.join("apt.conf"));
        let mut output = self.place.runner.run(&mut apt)?;
        output.stderr.insert_str(0, &self.complaints);
        Ok(output)
    }

    /// A package's files, as a tar archive.
    pub fn contents(&self, package: &Path) -> Result<File, Error> {
        let mut command = Command::new("dpkg-deb");
        command.arg("--fsys-tarfile").arg(package);
        let archive = self.dir.join("contents.tar");
        let (output, archive) = self.place.runner.run_into(&mut command, &archive)?;
        output.or_fail(msg!("template-unpack-debian"), FIX)?;
        Ok(archive)
    }

    /// Empty if the package has no such file.
    pub fn control_file(&self, package: &Path, name: &str) -> Result<String, Error> {
        let mut command = Command::new("dpkg-deb");
        command.arg("--info").arg(package).arg(name);
        Ok(self.place.runner.run(&mut command)?.stdout)
    }
}

fn failure(action: impl ToMessage, complaint: impl ToMessage) -> Error {
    Error::step(action, msg!("template-indented", complaint), FIX)
}

pub(super) fn sha256(path: &Path) -> Result<String, Error> {
    let mut hash = Sha256::new();
    let hashed = File::open(path).and_then(|mut file| io::copy(&mut file, &mut hash));
    hashed.on_file("read", path)?;
    Ok(hex::encode(hash.finalize()))
}
