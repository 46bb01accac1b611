//! Runs whichever pip the interpreter can reach, without installing one.

use std::path::Path;
use std::process::Command;

/// The launcher's exit code when there is no pip.
pub(crate) const MISSING: i32 = 69;

/// pip runs straight from its wheel. Debian removes the one in `ensurepip` and keeps its own.
const LAUNCHER: &str = "
import glob, importlib.util, runpy, sys, sysconfig
if importlib.util.find_spec('pip') is None:
    folders = [
        sysconfig.get_path('stdlib') + '/ensurepip/_bundled',
        sysconfig.get_config_var('WHEEL_PKG_DIR'),
        '/usr/share/python-wheels',
    ]
    wheels = [w for f in folders if f for w in glob.glob(glob.escape(f) + '/pip-*.whl')]
    if not wheels:
        sys.exit(69)
    sys.path.insert(0, wheels[0])
runpy.run_module('pip', run_name='__main__', alter_sys=True)";

pub(crate) fn command(python: &Path) -> Command {
    let mut command = Command::new(python);
    command
        .args(["-I", "-c", LAUNCHER])
        .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        .env("PIP_NO_INPUT", "1")
        .env("PIP_REQUIRE_VIRTUALENV", "0");
    command
}
