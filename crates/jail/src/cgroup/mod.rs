//! This instance's cgroups, always beneath the ones it was started in.

mod delegation;
mod group;
mod locate;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, io};

use self::delegation::Delegation;
pub use self::group::Cgroup;
use crate::{ClaimedDir, Context, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CgroupVersion {
    V1 = 1,
    V2 = 2,
}

/// The folder for each controller. They are all one folder in version 2.
#[derive(Clone, Debug)]
struct Folders {
    memory: PathBuf,
    pids: PathBuf,
    accounting: PathBuf,
    /// Older systemd does not delegate this one to users.
    cpu: Option<PathBuf>,
}

impl Folders {
    fn join(&self, name: &std::ffi::OsStr) -> Self {
        Self {
            memory: self.memory.join(name),
            pids: self.pids.join(name),
            accounting: self.accounting.join(name),
            cpu: self.cpu.as_ref().map(|folder| folder.join(name)),
        }
    }

    fn distinct(&self) -> Vec<&Path> {
        let all = [&self.memory, &self.pids, &self.accounting]
            .into_iter()
            .chain(&self.cpu);
        let mut folders: Vec<_> = all.map(PathBuf::as_path).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }
}

pub struct Cgroups {
    version: CgroupVersion,
    folders: Folders,
    created: AtomicU64,
    // Dropped in this order: the supervisor must leave a cgroup before it can be removed.
    _delegation: Option<Delegation>,
    _claims: Vec<ClaimedDir>,
}

impl Cgroups {
    /// Fails where this process may not create cgroups with memory and process limits.
    pub fn claim(instance: &str) -> Result<Self, Error> {
        let mountinfo = read(Path::new("/proc/self/mountinfo"))?;
        let membership = read(Path::new("/proc/self/cgroup"))?;
        let locate = |controller| locate::own_cgroup(&mountinfo, &membership, controller);
        let require = |controller: Option<&'static str>| {
            let name = controller.unwrap_or("version 2");
            locate(controller)
                .ok_or_else(|| Error::NoCgroup(format!("no {name} cgroup is mounted")))
        };
        match locate(Some("memory")) {
            Some(memory) => {
                let own = Folders {
                    memory,
                    pids: require(Some("pids"))?,
                    accounting: require(Some("cpuacct"))?,
                    cpu: locate(Some("cpu")),
                };
                Self::claim_v1(&own, instance)
            }
            None => Self::claim_v2(&require(None)?, instance),
        }
    }

    fn claim_v1(own: &Folders, instance: &str) -> Result<Self, Error> {
        let claims = own
            .distinct()
            .into_iter()
            .map(|parent| claim(parent, instance))
            .collect::<Result<Vec<_>, _>>()?;
        let folders = own.join(claims[0].path().file_name().unwrap_or_default());
        // Inherited by each sandbox, whose limit swap would otherwise extend.
        write(&folders.memory.join("memory.swappiness"), "0")?;
        Ok(Self {
            version: CgroupVersion::V1,
            folders,
            created: AtomicU64::new(0),
            _delegation: None,
            _claims: claims,
        })
    }

    fn claim_v2(own: &Path, instance: &str) -> Result<Self, Error> {
        let claimed = claim(own, instance)?;
        let delegation = Delegation::arrange(own, claimed.path())?;
        let folder = claimed.path().to_owned();
        let folders = Folders {
            memory: folder.clone(),
            pids: folder.clone(),
            cpu: delegation.has("cpu").then(|| folder.clone()),
            accounting: folder,
        };
        Ok(Self {
            version: CgroupVersion::V2,
            folders,
            created: AtomicU64::new(0),
            _delegation: Some(delegation),
            _claims: vec![claimed],
        })
    }

    pub fn version(&self) -> CgroupVersion {
        self.version
    }

    pub fn can_limit_cpu_share(&self) -> bool {
        self.folders.cpu.is_some()
    }

    pub fn create(&self) -> Result<Cgroup, Error> {
        let name = self.created.fetch_add(1, Ordering::Relaxed).to_string();
        Cgroup::create(self.version, self.folders.join(name.as_ref()))
    }
}

fn claim(parent: &Path, instance: &str) -> Result<ClaimedDir, Error> {
    ClaimedDir::claim(parent, instance, remove_tree)
        .context(format_args!("create a cgroup in {}", parent.display()))
}

fn remove_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_type()?.is_dir() {
            remove(&entry.path())?;
        }
    }
    remove(folder)
}

/// A killed process stays in its cgroup until its memory is freed, so this waits up to 2 s.
fn remove(folder: &Path) -> io::Result<()> {
    for _ in 0..400 {
        match fs::remove_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            other => return other,
        }
    }
    fs::remove_dir(folder)
}

fn read(file: &Path) -> Result<String, Error> {
    fs::read_to_string(file).context(format_args!("read {}", file.display()))
}

fn write(file: &Path, value: impl AsRef<[u8]>) -> Result<(), Error> {
    use std::io::Write;
    fs::OpenOptions::new()
        .write(true)
        .open(file)
        .and_then(|mut opened| opened.write_all(value.as_ref()))
        .context(format_args!("write {}", file.display()))
}
