//! Resolves a definition's Python packages into a lock.

use std::collections::BTreeSet;
use std::fs;

use fumehood_types::msg;

use crate::definition::{Base, Definition};
use crate::error::{Error, InCache};
use crate::index::Source;
use crate::locks::{self, LockFile};
use crate::recipe::Recipe;
use crate::uv::Uv;
use crate::venv::Venv;

const DEFAULT_REQUIREMENTS: &str = include_str!("../../../templates/default/requirements.in");

pub(crate) fn wanted(definition: &Definition) -> BTreeSet<&str> {
    let inherited = DEFAULT_REQUIREMENTS
        .lines()
        .filter(|line| definition.base == Base::Default && !line.starts_with('#'));
    let own = definition.python.packages.iter().map(String::as_str);
    inherited.chain(own).collect()
}

pub(crate) struct Resolver<'a> {
    pub venv: &'a Venv<'a>,
    pub uv: &'a Uv,
    pub source: &'a Source,
    /// Such as `3.11`.
    pub python_series: &'a str,
}

impl Resolver<'_> {
    pub fn settle(&self, definition: &Definition, lock: &mut LockFile) -> Result<String, Error> {
        let wanted = wanted(definition);
        let heading = locks::heading(&(self.python_series, &wanted));
        // The default template's versions are the tested ones, so they hold where they can.
        let inherited = (definition.base == Base::Default).then_some(Recipe::DEFAULT.python_lock);
        lock.settle(
            |text| text.starts_with(&heading),
            |earlier| Ok(heading.clone() + &self.resolve(&wanted, earlier.or(inherited))?),
        )
    }

    fn resolve(&self, wanted: &BTreeSet<&str>, preferred: Option<&str>) -> Result<String, Error> {
        let place = self.venv.place;
        let lines: Vec<_> = wanted.iter().copied().collect();
        let input = place.write_scratch("requirements.in", &lines.join("\n"))?;
        // uv keeps the versions that it finds in its output file.
        let output = place.write_scratch("resolved.txt", preferred.unwrap_or_default())?;
        let mut command = self.uv.command(place.scratch);
        command
            .args(["pip", "compile", "--generate-hashes", "--no-header"])
            .args(["--no-annotate", "--only-binary", ":all:", "--python"])
            .arg(self.venv.python())
            .arg("--output-file")
            .args([&output, &input]);
        self.source.configure_uv(&mut command);
        let action = msg!("template-resolve-python");
        let finished = place.runner.run(&mut command)?;
        finished.or_fail(action, self.source.fix_for_definition())?;

        let text = fs::read_to_string(&output).in_cache("read", &output)?;
        // uv's own settings can make it write the index's address, as an option or a comment.
        let is_pin = |line: &&str| {
            line.starts_with(|first: char| first.is_ascii_alphanumeric())
                || line.trim_start().starts_with("--hash=")
        };
        Ok(text
            .lines()
            .filter(is_pin)
            .flat_map(|line| [line, "\n"])
            .collect())
    }
}
