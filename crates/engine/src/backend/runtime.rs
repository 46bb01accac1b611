//! A template with its back ends, each of which starts on first use.

use std::path::PathBuf;
use std::sync::Arc;

use fumehood_template::Template;
use fumehood_types::Isolation;

use super::gvisor::Gvisor;
use super::namespaces::Namespaces;
use super::{Backend, Host, guest, rootfs};
use crate::fixed_limits::thread_count;
use crate::folders::ScratchFolder;
use crate::{EngineSettings, Error};

/// What every back end makes a template's sandboxes from.
pub(crate) struct Image {
    pub template: Template,
    /// The size of numerical libraries' thread pools, unless a run's limits say otherwise.
    pub(super) threads: usize,
    /// The canonical path of the host's program.
    pub(super) host_node: Option<PathBuf>,
    /// Where a sandbox finds Node.
    pub node: Option<PathBuf>,
    pub(super) empty_folders: &'static [&'static str],
    pub(super) guest: ScratchFolder,
    pub host: Arc<Host>,
}

pub(crate) struct Runtime {
    pub namespaces: Namespaces,
    gvisor: Gvisor,
    image: Arc<Image>,
}

impl Runtime {
    pub fn new(
        host: Arc<Host>,
        template: Template,
        settings: &EngineSettings,
    ) -> Result<Self, Error> {
        let limits = settings.usual_limits;
        let image = Arc::new(Image {
            node: rootfs::node_in_sandbox(&template, settings.node.as_deref()),
            host_node: settings.node.clone(),
            template,
            threads: thread_count(limits.cpus, limits.processes),
            empty_folders: settings.empty_folders,
            guest: guest::unpack(&host)?,
            host,
        });
        Ok(Self {
            namespaces: Namespaces::new(&image),
            gvisor: Gvisor::new(&image),
            image,
        })
    }

    pub fn backend(&self, isolation: Isolation) -> &dyn Backend {
        match isolation {
            Isolation::Namespaces => &self.namespaces,
            Isolation::Gvisor => &self.gvisor,
        }
    }

    /// Ends every process, which also wakes whoever waits for one.
    pub fn stop(&self) {
        self.namespaces.stop();
        self.gvisor.stop();
    }
}

impl std::ops::Deref for Runtime {
    type Target = Image;

    fn deref(&self) -> &Image {
        &self.image
    }
}
