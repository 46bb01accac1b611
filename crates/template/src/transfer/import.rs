//! Reads a template from a file that anyone may have written. Nothing in it is run on the host.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use fumehood_types::{Message, ToMessage, msg};

use super::{CONTENTS, END, FORMAT, HEADER, Header};
use crate::cache::Cache;
use crate::definition::{check_name, check_settings, is_npm_name};
use crate::error::{Error, InCache, OnFile};
use crate::interpreter::Interpreter;
use crate::manifest::Manifest;
use crate::members::{self, Kind, Member, about};
use crate::recipe::Recipe;
use crate::runner::Runner;
use crate::tree::Tree;
use crate::{System, Template, Templates, folder, npm, origin, site, system, venv};

const MAX_HEADER_BYTES: u64 = 1 << 20;
const NO_TEMPLATE: Message = msg!("template-not-exported");

pub struct ImportOptions {
    /// By default, the name that it was exported under.
    pub name: Option<String>,
    /// Whether it may take the place of a template of that name.
    pub replace: bool,
    pub max_bytes: u64,
}

impl Templates {
    pub fn import(
        &self,
        path: &Path,
        options: &ImportOptions,
        on_wait: impl FnOnce(),
        cancel: &AtomicBool,
    ) -> Result<Template, Error> {
        let file = File::open(path).on_file("read", path)?;
        let cache = Cache::new(&self.cache_dir)?;
        let lock = cache.lock(cancel, on_wait)?;
        cache.sweep(&lock);
        let staging = cache.staging(&lock)?;
        let dir = &staging.path().join(CONTENTS);
        let runner = Runner::new(cancel).with_lock(&lock);
        let mut import = Import {
            settings: self,
            options,
            runner,
            tree: Tree::without_links(dir).in_cache("create", dir)?,
            manifest: None,
            links: Vec::new(),
            has_ended: false,
        };
        let read = members::of_archive(file, options.max_bytes, &mut |it| import.take(it));
        let manifest = read.and_then(|()| import.finish());
        runner.check_cancelled()?;
        let manifest = manifest.map_err(|cause| {
            // It may quote the archive.
            let printable = |text: &str| text.replace(char::is_control, "\u{fffd}");
            let reason = cause.to_message().edited(printable);
            Error::Other(msg!("template-not-imported", path, reason))
        })?;

        venv::link(dir, &manifest.interpreter.executable, &manifest.interpreter)?;
        site::add_hook(dir)?;
        manifest.system.link_host_files(dir)?;
        folder::make_readable(dir)?;
        origin::forget(&cache, &manifest.name)?;
        cache.publish(&lock, staging, manifest)
    }
}

struct Import<'a> {
    settings: &'a Templates,
    options: &'a ImportOptions,
    runner: Runner<'a>,
    tree: Tree,
    manifest: Option<Manifest>,
    /// Those among the npm packages, where there is one for each of their commands.
    links: Vec<PathBuf>,
    has_ended: bool,
}

impl Import<'_> {
    fn take(&mut self, mut member: Member) -> io::Result<()> {
        self.runner.stop_if_cancelled()?;
        let Some(manifest) = &self.manifest else {
            let header = read_header(member)?;
            self.manifest = Some(self.admit(header).map_err(io::Error::other)?);
            return Ok(());
        };
        self.has_ended = member.path == Path::new(END);
        let path = match member.path.strip_prefix(CONTENTS) {
            _ if self.has_ended => return Ok(()),
            Ok(path) => path.to_owned(),
            Err(_) => return Err(about(&member.path, msg!("template-stray-member"))),
        };
        let is_in = |folder| path.parent().is_some_and(|it| it.starts_with(folder));
        match member.kind {
            Kind::HardLink(_) | Kind::Special => {
                return Err(about(&member.path, msg!("template-special-member")));
            }
            // There, links are followed only inside a sandbox.
            Kind::Link(_) if is_in(system::FOLDER) && manifest.system != System::Host => {}
            Kind::Link(_) if is_in(npm::MODULES) => self.links.push(path.clone()),
            // The host reads and writes everywhere else.
            Kind::Link(_) => return Err(about(&member.path, msg!("template-stray-link"))),
            Kind::Folder | Kind::File(..) => {}
        }
        member.path = path;
        self.tree.add(member)
    }

    /// Checks that the template can work here, and fits its manifest to this host.
    fn admit(&self, header: Header) -> Result<Manifest, Message> {
        let mut manifest = header.manifest;
        if let Some(name) = &self.options.name {
            manifest.name.clone_from(name);
        }
        self.check_name(&manifest, header.recipe.as_deref())?;
        let description = manifest.description.as_deref();
        let startup = manifest.startup.as_ref();
        check_settings(description, &manifest.preload, &manifest.env, startup)?;
        // These names become paths on the host.
        if let Some(name) = manifest.npm_packages.keys().find(|name| !is_npm_name(name)) {
            return Err(msg!("template-bad-npm-name", name));
        }
        let series = manifest.interpreter.series();
        let minor = series.strip_prefix("3.").unwrap_or_default();
        if minor.is_empty() || !minor.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(msg!("template-other-series", series));
        }
        header.platform.check_architecture()?;
        if !manifest.system.is_own() {
            let setting = self.settings.python.as_deref();
            // The archive must not choose which of the host's folders a sandbox sees.
            let found = Interpreter::find_series(setting, series, self.runner);
            manifest.interpreter = found.ok_or_else(|| msg!("template-needs-python", series))?;
            header
                .platform
                .check_libc(&manifest.interpreter, self.runner)?;
            manifest.host_needs.check()?;
        }
        // Otherwise it could pass for the build of a local definition.
        manifest.fingerprint = None;
        Ok(manifest)
    }

    fn check_name(&self, manifest: &Manifest, recipe: Option<&str>) -> Result<(), Message> {
        let name = &manifest.name;
        check_name(name)?;
        if let Some(ours) = Recipe::named(name)
            && (recipe != Some(&ours.folder_name()) || manifest.system != System::Host)
        {
            return Err(msg!("template-not-built-in", name));
        }
        if !self.options.replace && matches!(self.settings.find_named(name), Ok(Some(_))) {
            return Err(msg!("template-exists", name));
        }
        Ok(())
    }

    fn finish(self) -> io::Result<Manifest> {
        let manifest = self.manifest.ok_or_else(|| io::Error::other(NO_TEMPLATE))?;
        if !self.has_ended {
            return Err(io::Error::other(msg!("template-cut-short")));
        }
        // A link to a folder could lead on into `system`, and from there to anywhere.
        let tree = Tree::beneath(self.tree.path())?;
        let is_safe = |link: &&PathBuf| tree.locate(link).is_some_and(|target| target.is_file());
        match self.links.iter().find(|link| !is_safe(link)) {
            Some(link) => Err(about(link, msg!("template-unsafe-link"))),
            None => Ok(manifest),
        }
    }
}

fn read_header(member: Member) -> io::Result<Header> {
    let content = match member.kind {
        Kind::File(content, _) if member.path == Path::new(HEADER) => content,
        _ => return Err(io::Error::other(NO_TEMPLATE)),
    };
    let header = serde_json::from_reader::<_, Header>(content.take(MAX_HEADER_BYTES)).ok();
    let header = header.filter(|it| it.format == FORMAT && it.manifest.is_of_this_version());
    header.ok_or_else(|| io::Error::other(msg!("template-bad-header")))
}
