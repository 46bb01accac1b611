//! What a sandbox's read-only root holds.

use std::fs;
use std::path::{Path, PathBuf};

use fumehood_jail::{Bind, GUEST_ID, RootSpec};
use fumehood_template::{
    MOUNT_POINT, NPM_FOLDER, Part, SHARED_BY_HOST, System, Template, in_host_mount,
};

use super::guest::{GUEST_LIBRARY, GUEST_MOUNT};
use super::runtime::Image;
use crate::{Error, Slot};

/// What the programs in [`SHARED_BY_HOST`] rely on.
const SUPPORTING_PATHS: [&str; 6] = [
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/nix/store",
];

/// The prefix itself may be a home folder, such as `~/.local`.
const PREFIX_PARTS: [&str; 3] = ["bin", "lib", "lib64"];

/// Where the host's Node goes in a root filesystem that has none.
const LENT_NODE: &str = "/opt/node/bin/node";

pub(crate) fn node_in_sandbox(template: &Template, host_node: Option<&Path>) -> Option<PathBuf> {
    match &template.system {
        System::Own { node } => node.clone().or(host_node.map(|_| LENT_NODE.into())),
        System::Host | System::Layered => host_node.map(Path::to_owned),
    }
}

pub(super) fn describe(
    image: &Image,
    extend: impl FnOnce(&mut RootSpec) -> Result<(), Error>,
) -> Result<RootSpec, Error> {
    let Image { host, template, .. } = image;
    let host_node = image.host_node.as_deref();
    let mut root = Root::with_own_parts(template, image.guest.path());
    extend(&mut root.0)?;
    match &template.system {
        System::Host => root.share(host_paths(template, host_node), Path::to_owned),
        System::Layered => {
            let paths = host_paths(template, host_node);
            root.share(paths.clone(), in_host_mount);
            // The template's parts come before the host's, whose programs need the host's links.
            root.add_parts(template, |path| !path.starts_with("/etc/alternatives"));
            root.share(paths, Path::to_owned);
        }
        System::Own { node } => {
            if let (None, Some(program)) = (node, host_node) {
                root.bind(program, LENT_NODE);
            }
            root.add_parts(template, |_| true);
        }
    }
    // Last, so that they displace nothing.
    let empty = image.empty_folders.iter().chain(&["/var"]);
    let empty = empty.map(PathBuf::from);
    let empty: Vec<_> = empty.filter(|folder| root.is_free(folder)).collect();
    let Root(mut spec) = root;
    spec.folders.extend(empty);
    let shows_data = |bind: &&Bind| host.data_dir.starts_with(&bind.source);
    match spec.binds.iter().find(shows_data) {
        Some(bind) => Err(Error::DataVisible {
            data: host.data_dir.clone(),
            shared: bind.source.clone(),
        }),
        None => Ok(spec),
    }
}

fn host_paths(template: &Template, node: Option<&Path>) -> Vec<PathBuf> {
    let system = SHARED_BY_HOST.into_iter().chain(SUPPORTING_PATHS);
    let prefixes = [template.python_prefix.as_path()]
        .into_iter()
        .chain(node.and_then(|program| program.ancestors().nth(2)));
    system
        .map(PathBuf::from)
        .chain(prefixes.flat_map(|prefix| PREFIX_PARTS.map(|part| prefix.join(part))))
        .chain(node.map(Path::to_owned))
        .collect()
}

/// Whatever is added first keeps its place. So nothing is ever created behind a template's link,
/// which would still lead into the host while the root is being built.
struct Root(RootSpec);

impl Root {
    fn with_own_parts(template: &Template, guest: &Path) -> Self {
        // Node looks in `/node_modules` from every folder. Installs cover the second link.
        let installed = Path::new(Slot::Packages.path()).join("node_modules");
        let mut root = Self(RootSpec {
            files: synthetic_etc(),
            folders: Slot::ALL.map(|slot| slot.path().into()).into(),
            links: vec![
                ("/etc/mtab".into(), "/proc/self/mounts".into()),
                ("/node_modules".into(), installed.clone()),
                (installed, NPM_FOLDER.into()),
            ],
            ..RootSpec::default()
        });
        root.bind(&template.dir, MOUNT_POINT);
        root.bind(guest, GUEST_MOUNT);
        root
    }

    fn share(&mut self, paths: Vec<PathBuf>, place: impl Fn(&Path) -> PathBuf) {
        for path in paths {
            if path.is_dir()
                && let Ok(target) = fs::read_link(&path)
            {
                self.link(place(&path), target);
            } else if path.exists() {
                self.bind(&path, place(&path));
            }
        }
    }

    fn add_parts(&mut self, template: &Template, is_wanted: impl Fn(&Path) -> bool) {
        for (path, part) in template.system.parts(&template.dir) {
            match part {
                Part::Folder(source) if is_wanted(&path) => self.bind(&source, path),
                Part::Link(target) if is_wanted(&path) => self.link(path, target),
                _ => {}
            }
        }
    }

    fn bind(&mut self, source: &Path, target: impl Into<PathBuf>) {
        let source = source.to_owned();
        let target = target.into();
        if self.is_free(&target) {
            self.0.binds.push(Bind { source, target });
        }
    }

    fn link(&mut self, path: PathBuf, target: PathBuf) {
        if self.is_free(&path) {
            self.0.links.push((path, target));
        }
    }

    fn is_free(&self, path: &Path) -> bool {
        let Self(spec) = self;
        let binds = spec.binds.iter().map(|bind| &bind.target);
        let links = spec.links.iter().map(|(path, _)| path);
        let files = spec.files.iter().map(|(path, _)| path);
        let mut taken = binds.chain(links).chain(files).chain(&spec.folders);
        taken.all(|taken| !taken.starts_with(path) && !path.starts_with(taken))
    }
}

fn synthetic_etc() -> Vec<(PathBuf, String)> {
    let passwd = format!(
        "user:x:{GUEST_ID}:{GUEST_ID}:Sandbox user:/tmp:/bin/bash\nnobody:x:65534:65534:Nobody:/:/bin/false\n"
    );
    let release = "ID=fumehood\nNAME=Fumehood\nPRETTY_NAME=\"Fumehood sandbox\"\n";
    let file = |name, content: &str| (Path::new("/etc").join(name), content.to_owned());
    vec![
        file("passwd", &passwd),
        file("group", &format!("user:x:{GUEST_ID}:\nnogroup:x:65534:\n")),
        file("hostname", "sandbox\n"),
        file("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
        file("ld.so.preload", &format!("{GUEST_LIBRARY}\n")),
        file(
            "nsswitch.conf",
            "passwd: files\ngroup: files\nhosts: files\n",
        ),
        file("os-release", release),
    ]
}
