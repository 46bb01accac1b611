//! What every build has: a place to work, a way to report, and the tools of the host.

use std::fs;
use std::path::{Path, PathBuf};

use fumehood_types::{Message, msg};

use crate::error::{Error, InCache};
use crate::index::Source;
use crate::runner::Runner;
use crate::uv::Uv;
use crate::{Progress, Templates};

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// Becomes the template.
    pub dir: &'a Path,
    /// Is thrown away.
    pub scratch: &'a Path,
    pub runner: Runner<'a>,
}

impl Place<'_> {
    pub fn write_scratch(&self, name: &str, contents: &str) -> Result<PathBuf, Error> {
        let path = self.scratch.join(name);
        fs::write(&path, contents).in_cache("write", &path)?;
        Ok(path)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Steps<'a> {
    pub template: &'a str,
    pub count: u32,
    pub report: &'a dyn Fn(Progress),
}

impl Steps<'_> {
    pub fn begin(&self, step: u32, message: Message) {
        (self.report)(Progress {
            template: self.template.to_owned(),
            step,
            steps: self.count,
            message,
        });
    }

    pub fn waiting(&self) {
        self.begin(0, msg!("template-step-waiting"));
    }
}

impl Templates {
    /// Calls `on_fetch` first if there is none yet, and `python` has to fetch it from `source`.
    pub(crate) fn uv(
        &self,
        place: Place,
        python: &Path,
        source: &Source,
        on_fetch: impl FnOnce(),
    ) -> Result<Uv, Error> {
        if let Some(uv) = Uv::find(&self.cache_dir, place.runner)? {
            return Ok(uv);
        }
        on_fetch();
        Uv::bootstrap(&self.cache_dir, place.scratch, python, source, place.runner)
    }
}
