//! A template's Python environment.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use fumehood_types::{Message, msg};

use crate::build::Place;
use crate::error::{Error, InCache};
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::uv::Uv;
use crate::{MOUNT_POINT, folder, site};

const CHECK_THE_CACHE: Message = msg!("template-fix-cache");

/// Looks without importing: a module may need libraries that only the sandbox has.
const FIND_MODULES: &str = "
import importlib.util, sys
absent = [name for name in sys.argv[1:] if not importlib.util.find_spec(name.split('.')[0])]
sys.exit('no module is named ' + ', '.join(absent) if absent else 0)";

pub(crate) struct Venv<'a> {
    pub place: Place<'a>,
}

impl Venv<'_> {
    pub fn python(&self) -> PathBuf {
        self.place.dir.join("venv/bin/python")
    }

    /// Adds what an empty environment has, such as `activate`, and links it to `interpreter`.
    pub fn create_with(&self, uv: &Uv, interpreter: &Interpreter) -> Result<(), Error> {
        let mut command = uv.command(self.place.scratch);
        command.args(["venv", "--no-config", "--no-project", "--relocatable"]);
        command.arg("--python").arg(&interpreter.executable);
        let output = self
            .place
            .runner
            .run(command.arg(self.place.dir.join("venv")))?;
        output.or_fail(msg!("template-create-venv"), CHECK_THE_CACHE)?;
        // uv may go through a link of its own, but a sandbox sees only the canonical prefix.
        link(self.place.dir, &interpreter.executable, interpreter)
    }

    pub fn install(
        &self,
        uv: &Uv,
        source: &Source,
        lock: &str,
        fix: &Message,
    ) -> Result<(), Error> {
        let lock = self.place.write_scratch("requirements.txt", lock)?;
        let mut command = uv.command(self.place.scratch);
        command
            .args(["pip", "install", "--require-hashes", "--no-deps"])
            .args(["--only-binary", ":all:", "--link-mode", "copy", "--python"])
            .args([&self.python(), Path::new("-r"), &lock]);
        source.configure_uv(&mut command);
        if source.folder().is_none() {
            // The hashes decide what is installed, so any index that has it will do.
            command.args(["--index-strategy", "unsafe-first-match"]);
        }
        let output = self.place.runner.run(&mut command)?;
        output.or_fail(msg!("template-install-python"), fix)?;
        Ok(())
    }

    /// Runs a script, whose argument is the template's folder.
    pub fn prepare_fonts(&self, script: &str) -> Result<(), Error> {
        let script = self.place.write_scratch("prepare.py", script)?;
        let mut command = self.python_command();
        let output = self
            .place
            .runner
            .run(command.arg(script).arg(self.place.dir))?;
        output.or_fail(msg!("template-prepare-fonts"), CHECK_THE_CACHE)?;
        Ok(())
    }

    pub fn check_modules(&self, modules: &[String]) -> Result<(), Error> {
        let mut command = self.python_command();
        command.args(["-B", "-c", FIND_MODULES]).args(modules);
        let fix = msg!("template-fix-preload");
        let output = self.place.runner.run(&mut command)?;
        output.or_fail(msg!("template-find-preload"), fix)?;
        Ok(())
    }

    /// A sandbox cannot write bytecode, so it would otherwise compile each import every time.
    pub fn compile(&self) -> Result<(), Error> {
        let mut command = self.compile_command(self.place.dir, MOUNT_POINT);
        // Stays valid when the template is copied and its timestamps change.
        command.args(["-f", "--invalidation-mode", "unchecked-hash"]);
        // Packages' own test suites are half the source, and nothing imports them.
        command.args(["-x", "/tests/", "venv/lib"]);
        self.run_compiler(&mut command)
    }

    /// Images and unconfigured Debian packages come without the standard library's bytecode.
    pub fn compile_library(&self, root: &Path, library: &Path) -> Result<(), Error> {
        let mut command = self.compile_command(root, "/");
        command.args(["-x", "/(tests?|site-packages|idlelib)/|sitecustomize"]);
        self.run_compiler(command.arg(library.strip_prefix("/").unwrap_or(library)))
    }

    fn compile_command(&self, folder: &Path, seen_at: &str) -> Command {
        let mut command = self.python_command();
        command.current_dir(folder);
        command.args(["-m", "compileall", "-q", "-j", "0", "-p", seen_at]);
        command
    }

    fn run_compiler(&self, command: &mut Command) -> Result<(), Error> {
        let output = self.place.runner.run(command)?;
        // Wheels may hold files for other versions of Python; pip and uv skip those too.
        if !output.stdout.contains("SyntaxError") {
            output.or_fail(msg!("template-compile"), CHECK_THE_CACHE)?;
        }
        Ok(())
    }

    pub fn packages(&self) -> Result<BTreeMap<String, String>, Error> {
        let found = site::distributions(self.place.dir)?.1.into_iter();
        Ok(found.map(|(name, it)| (name, it.version)).collect())
    }

    /// The template's interpreter, kept from the user's settings so that none is baked in.
    fn python_command(&self) -> Command {
        let scratch = self.place.scratch;
        let mut command = Command::new(self.python());
        command
            .arg("-I")
            .current_dir(scratch)
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8")])
            .envs([("HOME", scratch), ("TMPDIR", scratch)]);
        command
    }
}

/// The links that [`link`] makes, as paths in a template and their targets.
pub(crate) fn links(executable: &Path, series: &str) -> [(PathBuf, PathBuf); 4] {
    [
        ("venv/bin/python".into(), executable.to_owned()),
        ("venv/bin/python3".into(), "python".into()),
        (format!("venv/bin/python{series}").into(), "python".into()),
        ("venv/lib64".into(), "lib".into()),
    ]
}

/// Makes `template` hold an environment of `interpreter`, whose program is at `executable`.
pub(crate) fn link(
    template: &Path,
    executable: &Path,
    interpreter: &Interpreter,
) -> Result<(), Error> {
    let series = interpreter.series();
    folder::create_readable(&template.join("venv/bin"))?;
    folder::create_readable(&template.join(format!("venv/lib/python{series}/site-packages")))?;
    for (link, target) in links(executable, series) {
        let link = template.join(link);
        let _ = fs::remove_file(&link);
        symlink(target, &link).in_cache("create", &link)?;
    }
    let config = format!(
        "home = {}\nimplementation = CPython\nversion_info = {}\n\
         include-system-site-packages = false\nrelocatable = true\n",
        executable.parent().unwrap_or(executable).display(),
        interpreter.version
    );
    let path = template.join("venv/pyvenv.cfg");
    fs::write(&path, config).in_cache("write", &path)
}
