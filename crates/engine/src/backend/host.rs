//! What this instance holds on the host: a scratch folder, cgroups and an identity.

use std::fs;
use std::num::NonZeroU32;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_jail::{
    Cgroups, ClaimedDir, Identity, SyscallPolicy, landlock_version, new_instance_name,
};
use fumehood_types::{Message, msg};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::error::{Context, Error};
use crate::folders::{
    BYTES_PER_ENTRY, ScratchFolder, create_private_folder, create_readable_folder, remove_folder,
};

pub struct HostSettings {
    /// Scratch files go in its `tmp` folder.
    pub data_dir: PathBuf,
    /// The host id of sandboxes when Fumehood runs as root.
    pub uid_for_root: NonZeroU32,
    pub use_cgroups: bool,
    /// gVisor's program: a path, or a name to look for on `PATH`.
    pub runsc: PathBuf,
}

/// Which of the optional mechanisms are in use.
#[derive(Clone, Debug)]
pub struct Enforcement {
    /// The version in use, or why there is none.
    pub cgroups: Result<u8, Message>,
    pub cpu_controller: bool,
    pub landlock_version: Option<i64>,
    /// Whether the file system limits each workspace, rather than polling.
    pub workspace_quotas: bool,
}

pub struct Host {
    instance: String,
    pub data_dir: PathBuf,
    pub(crate) has_folder_quotas: bool,
    pub(super) identity: Identity,
    cgroups: Result<Cgroups, Message>,
    runsc: PathBuf,
    scratch: ClaimedDir,
    scratch_names: AtomicU64,
}

impl Host {
    /// Also sweeps the cgroups and scratch files of instances that died.
    pub fn claim(settings: &HostSettings) -> Result<Self, Error> {
        // Each sandbox takes about ten descriptors.
        let mut open_files = getrlimit(Resource::Nofile);
        open_files.current = open_files.maximum;
        let _ = setrlimit(Resource::Nofile, open_files);

        let instance = new_instance_name();
        let cgroups = if settings.use_cgroups {
            Cgroups::claim(&instance).map_err(|error| error.to_string().into())
        } else {
            Err(msg!("sandbox-cgroups-off"))
        };
        let parent = settings.data_dir.join("tmp");
        let (data_dir, scratch) = (|| {
            create_private_folder(&parent)?;
            let data_dir = settings.data_dir.canonicalize()?;
            let scratch = ClaimedDir::claim(&data_dir.join("tmp"), &instance, remove_folder)?;
            std::io::Result::Ok((data_dir, scratch))
        })()
        .map_err(|source| Error::DataFolder {
            path: settings.data_dir.clone(),
            source,
        })?;
        let identity = Identity::choose(settings.uid_for_root);
        Ok(Self {
            instance,
            has_folder_quotas: fumehood_jail::can_limit_folders(&data_dir),
            data_dir,
            identity,
            cgroups,
            runsc: settings.runsc.clone(),
            scratch,
            scratch_names: AtomicU64::new(0),
        })
    }

    pub fn instance(&self) -> &str {
        &self.instance
    }

    /// Whether an instance that used this data folder is still running.
    pub fn is_running(&self, instance: &str) -> bool {
        ClaimedDir::is_held(&self.data_dir.join("tmp"), instance)
    }

    /// A folder that is removed when this instance ends, however it ends.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn enforcement(&self) -> Enforcement {
        let number = |cgroups: &Cgroups| cgroups.version() as u8;
        Enforcement {
            cgroups: self.cgroups.as_ref().map(number).map_err(Clone::clone),
            cpu_controller: self.cgroups().is_some_and(Cgroups::can_limit_cpu_share),
            landlock_version: landlock_version(),
            workspace_quotas: self.has_folder_quotas,
        }
    }

    /// The canonical path of gVisor's program.
    pub fn find_runsc(&self) -> Result<PathBuf, Error> {
        let candidates = if self.runsc.components().count() > 1 {
            vec![self.runsc.clone()]
        } else {
            fumehood_template::on_path(&self.runsc)
        };
        let mut found = candidates.iter().flat_map(|path| path.canonicalize());
        found
            .find(|path| path.is_file())
            .ok_or_else(|| Error::NoRunsc(self.runsc.clone()))
    }

    pub(super) fn cgroups(&self) -> Option<&Cgroups> {
        self.cgroups.as_ref().ok()
    }

    pub(super) fn syscall_policy(&self) -> SyscallPolicy {
        SyscallPolicy {
            refuse_unmapped_memory: self.cgroups.is_err(),
        }
    }

    /// Blocks. Creates a workspace or a volume: a folder that sandboxes own, inside one that nobody
    /// else can enter.
    pub fn prepare_workspace(&self, folder: &Path, limit: u64) -> std::io::Result<()> {
        create_private_folder(folder)?;
        chown(folder, Some(self.identity.uid), Some(self.identity.gid))?;
        fs::set_permissions(folder, fs::Permissions::from_mode(0o755))?;
        if self.has_folder_quotas {
            fumehood_jail::limit_folder(folder, limit, limit / BYTES_PER_ENTRY)?;
        }
        Ok(())
    }

    /// A new folder that a sandbox can read once it is attached.
    pub(crate) fn scratch_folder(&self, purpose: &str) -> Result<ScratchFolder, Error> {
        let number = self.scratch_names.fetch_add(1, Ordering::Relaxed);
        let path = self.scratch().join(format!("{purpose}-{number}"));
        create_readable_folder(&path).context("create a scratch folder")?;
        Ok(ScratchFolder(path))
    }
}
