//! Writes into a folder that may hold links to anywhere. The kernel keeps each path inside it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fumehood_types::msg;
use rustix::fs::{
    AtFlags, Mode, OFlags, ResolveFlags, linkat, mkdirat, openat, openat2, symlinkat, unlinkat,
};
use rustix::io::Errno;

use crate::members::{Kind, Member, about};

pub(crate) struct Tree {
    path: PathBuf,
    root: File,
    resolve: ResolveFlags,
}

impl Tree {
    /// Links lead where they would if the folder were `/`.
    pub fn as_root(path: &Path) -> io::Result<Self> {
        Self::open(path, ResolveFlags::IN_ROOT)
    }

    /// Nothing is reached through a link.
    pub fn without_links(path: &Path) -> io::Result<Self> {
        Self::open(path, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS)
    }

    /// A link that leads out of the folder, or is absolute, leads nowhere.
    pub fn beneath(path: &Path) -> io::Result<Self> {
        Self::open(path, ResolveFlags::BENEATH)
    }

    fn open(path: &Path, resolve: ResolveFlags) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        Ok(Self {
            path: path.canonicalize()?,
            root: File::open(path)?,
            resolve: resolve | ResolveFlags::NO_MAGICLINKS,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where `path` leads, as a path on the host that has no link in it.
    pub fn locate(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let found = self.reach(path.as_ref(), OFlags::empty()).ok()?;
        fs::read_link(format!("/proc/self/fd/{}", found.as_raw_fd())).ok()
    }

    /// What a located path is called when this folder is `/`.
    pub fn inside(&self, located: &Path) -> PathBuf {
        Path::new("/").join(located.strip_prefix(&self.path).unwrap_or(located))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.locate(path)?).ok()
    }

    pub fn write(&self, path: impl AsRef<Path>, mode: u32, mut content: &[u8]) -> io::Result<()> {
        self.add(Member {
            path: path.as_ref().to_owned(),
            mode,
            modified: 0,
            kind: Kind::File(&mut content, 0),
        })
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> io::Result<()> {
        self.add(Member {
            path: path.as_ref().to_owned(),
            mode: 0,
            modified: 0,
            kind: Kind::Link(target.as_ref().to_owned()),
        })
    }

    /// Replaces a file or link of the same name. Of the mode, only the right to execute is kept.
    pub fn add(&self, member: Member) -> io::Result<()> {
        let path = member.path.clone();
        self.try_add(member).map_err(|error| {
            if error.raw_os_error() == Some(Errno::LOOP.raw_os_error()) {
                about(&path, msg!("template-behind-link"))
            } else {
                about(&path, msg!("template-not-unpacked", error))
            }
        })
    }

    fn try_add(&self, member: Member) -> io::Result<()> {
        match member.kind {
            Kind::Folder => return self.create_folder(&member.path).map(drop),
            Kind::Special => return Ok(()),
            _ => {}
        }
        let (parent, name) = split(&member.path)?;
        let parent = self.create_folder(parent)?;
        match unlinkat(&parent, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => {}
            // As dpkg does, keep a folder that a later package has as a link.
            Err(Errno::ISDIR) if matches!(member.kind, Kind::Link(_)) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        match member.kind {
            Kind::File(content, _) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let mode = Mode::from_raw_mode(0o644 | (member.mode & 0o111));
                let mut file = File::from(openat(&parent, name, flags, mode)?);
                io::copy(content, &mut file)?;
                let seconds = member.modified.min(u32::MAX.into());
                file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
            }
            Kind::Link(target) => Ok(symlinkat(target, &parent, name)?),
            Kind::HardLink(original) => {
                let (folder, original) = split(&original)?;
                let folder = self.reach(folder, OFlags::DIRECTORY)?;
                Ok(linkat(folder, original, &parent, name, AtFlags::empty())?)
            }
            Kind::Folder | Kind::Special => Ok(()),
        }
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<OwnedFd> {
        match self.reach(path, OFlags::DIRECTORY) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => return other,
        }
        let (parent, name) = split(path)?;
        mkdirat(
            self.create_folder(parent)?,
            name,
            Mode::from_raw_mode(0o755),
        )?;
        self.reach(path, OFlags::DIRECTORY)
    }

    fn reach(&self, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
        let path = Path::new(".").join(path);
        let flags = flags | OFlags::PATH | OFlags::CLOEXEC;
        loop {
            match openat2(&self.root, &path, flags, Mode::empty(), self.resolve) {
                // A mount or rename anywhere on the host raced with a `..` in a link.
                Err(Errno::AGAIN) => {}
                other => return Ok(other?),
            }
        }
    }
}

fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    let parts = path.parent().zip(path.file_name());
    parts.ok_or_else(|| ErrorKind::InvalidInput.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_sequence_of_links_and_files_writes_outside(
            steps in prop::collection::vec(("[ab](/[ab]){0,2}", 0..7_usize), 1..12),
            follows_links: bool,
        ) {
            let parent = tempfile::tempdir().unwrap();
            let (inside, outside) = (parent.path().join("in"), parent.path().join("a"));
            fs::create_dir(&outside).unwrap();
            let open = if follows_links { Tree::as_root } else { Tree::without_links };
            let tree = open(&inside).unwrap();
            let targets = [outside.to_str().unwrap(), "..", "../a", "b/..", "."];
            for (path, choice) in steps {
                let _ = match targets.get(choice) {
                    Some(target) => tree.link(path, target),
                    None => tree.write(path, 0o644, b"x"),
                };
            }
            prop_assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
            prop_assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 2);
        }
    }
}
