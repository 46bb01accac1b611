//! The steps that turn a recipe into a template's files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::error::{Error, InCache};
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::manifest::Manifest;
use crate::recipe::Recipe;
use crate::runner::Runner;
use crate::uv::Uv;
use crate::{MOUNT_POINT, Progress, Templates, folder};

const STEPS: u32 = 6;
const CHECK_THE_CACHE: &str =
    "Check that `cache_dir` (FUMEHOOD_CACHE_DIR) has 2 GB free and is not mounted `noexec`.";

pub(crate) fn waiting() -> Progress {
    Progress {
        step: 0,
        steps: STEPS,
        message: "Waiting for another build of the template to finish".into(),
    }
}

pub(crate) fn adding_typescript() -> Progress {
    Progress {
        step: STEPS,
        steps: STEPS,
        message: "Adding the TypeScript compiler".into(),
    }
}

pub(crate) struct Build<'a> {
    pub settings: &'a Templates,
    pub recipe: &'a Recipe<'a>,
    /// Becomes the template.
    pub dir: &'a Path,
    /// Is thrown away.
    pub scratch: &'a Path,
    pub runner: Runner<'a>,
    pub progress: &'a dyn Fn(Progress),
}

impl Build<'_> {
    pub fn run(&self) -> Result<Manifest, Error> {
        let Templates {
            cache_dir,
            python,
            wheel_dir,
        } = self.settings;

        self.begin(1, "Finding Python and uv");
        let interpreter = Interpreter::find(python.as_deref(), self.runner)?;
        let base = &interpreter.executable;
        let source = Source::find(wheel_dir.as_deref(), base, self.runner)?;
        let uv = if let Some(uv) = Uv::find(cache_dir, self.runner)? {
            uv
        } else {
            self.begin(1, "Fetching uv");
            Uv::bootstrap(cache_dir, self.scratch, base, &source, self.runner)?
        };

        let version = &interpreter.version;
        self.begin(2, &format!("Creating an environment for Python {version}"));
        self.create_venv(&uv, base)?;
        self.begin(3, "Installing packages");
        self.install(&uv, &source)?;
        self.begin(4, "Preparing fonts");
        self.finish()?;
        self.begin(5, "Compiling bytecode");
        self.compile()?;

        self.begin(6, "Saving the template");
        folder::make_readable(self.dir)?;
        let manifest = Manifest::new(self.recipe.name, interpreter, self.packages()?);
        manifest.write(self.dir)?;
        Ok(manifest)
    }

    fn begin(&self, step: u32, message: &str) {
        (self.progress)(Progress {
            step,
            steps: STEPS,
            message: message.to_owned(),
        });
    }

    fn create_venv(&self, uv: &Uv, base: &Path) -> Result<(), Error> {
        let mut command = uv.command(self.scratch);
        command.args(["venv", "--no-config", "--no-project", "--relocatable"]);
        command.arg("--python").arg(base).arg(self.dir.join("venv"));
        let output = self.runner.run(&mut command)?;
        output.or_fail("create a virtual environment", CHECK_THE_CACHE)?;

        // uv may go through a link of its own, but a sandbox sees only the canonical prefix.
        let link = self.python();
        fs::remove_file(&link).in_cache("replace", &link)?;
        symlink(base, &link).in_cache("create", &link)?;
        let path = self.dir.join("venv/pyvenv.cfg");
        let config = fs::read_to_string(&path).in_cache("read", &path)?;
        let home = format!("home = {}", base.parent().unwrap_or(base).display());
        let others = config.lines().filter(|line| !line.starts_with("home ="));
        let lines: Vec<_> = [home.as_str()].into_iter().chain(others).collect();
        fs::write(&path, lines.join("\n") + "\n").in_cache("write", &path)
    }

    fn install(&self, uv: &Uv, source: &Source) -> Result<(), Error> {
        let lock = self.write_scratch("requirements.txt", self.recipe.lock)?;
        let mut command = uv.command(self.scratch);
        command
            .args(["pip", "install", "--require-hashes", "--no-deps"])
            .args(["--only-binary", ":all:", "--link-mode", "copy", "--python"])
            .args([&self.python(), Path::new("-r"), &lock]);
        source.configure_uv(&mut command);
        let output = self.runner.run(&mut command)?;
        output.or_fail("install the template's packages", &source.fix())?;
        Ok(())
    }

    fn finish(&self) -> Result<(), Error> {
        let script = self.write_scratch("finish.py", self.recipe.finish)?;
        let mut command = self.python_command();
        let output = self.runner.run(command.arg(script).arg(self.dir))?;
        output.or_fail("run the template's finish.py", CHECK_THE_CACHE)?;
        Ok(())
    }

    /// A sandbox cannot write bytecode, so it would otherwise compile each import every time.
    fn compile(&self) -> Result<(), Error> {
        let mut command = self.python_command();
        command
            .current_dir(self.dir)
            .args(["-m", "compileall", "-q", "-f", "-j", "0", "-p", MOUNT_POINT])
            // Stays valid when the template is copied and its timestamps change.
            .args(["--invalidation-mode", "unchecked-hash"])
            // Packages' own test suites are half the source, and nothing imports them.
            .args(["-x", "/tests/", "venv/lib"]);
        let output = self.runner.run(&mut command)?;
        // Wheels may hold files for other versions of Python; pip and uv skip those too.
        if !output.stdout.contains("SyntaxError") {
            output.or_fail("compile the template's bytecode", CHECK_THE_CACHE)?;
        }
        Ok(())
    }

    /// Reads the names of `venv/lib/python3.N/site-packages/NAME-VERSION.dist-info`.
    fn packages(&self) -> Result<BTreeMap<String, String>, Error> {
        let lib = self.dir.join("venv/lib");
        let mut packages = BTreeMap::new();
        for entry in WalkDir::new(&lib).min_depth(3).max_depth(3) {
            let entry = entry.in_cache("list", &lib)?;
            let file_name = entry.file_name().to_string_lossy();
            let stem = file_name.strip_suffix(".dist-info");
            if let Some((name, version)) = stem.and_then(|stem| stem.rsplit_once('-')) {
                let name = name.to_lowercase().replace(['_', '.'], "-");
                packages.insert(name, version.to_owned());
            }
        }
        Ok(packages)
    }

    fn python(&self) -> PathBuf {
        self.dir.join("venv/bin/python")
    }

    /// The template's interpreter, kept from the user's settings so that none is baked in.
    fn python_command(&self) -> Command {
        let mut command = Command::new(self.python());
        command
            .arg("-I")
            .current_dir(self.scratch)
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")])
            .envs([("HOME", self.scratch), ("TMPDIR", self.scratch)]);
        command
    }

    fn write_scratch(&self, name: &str, contents: &str) -> Result<PathBuf, Error> {
        let path = self.scratch.join(name);
        fs::write(&path, contents).in_cache("write", &path)?;
        Ok(path)
    }
}
