//! On cgroup v2 a terminal's cgroup also holds the shell, so no limits can be set beneath it.
//! systemd can give this process a cgroup of its own.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::settings::IN_SCOPE_VARIABLE;

/// Whether starting again in a new scope would work. A service is left where its unit put it.
pub fn is_available() -> bool {
    let in_login_scope = std::fs::read_to_string("/proc/self/cgroup")
        .is_ok_and(|membership| membership.starts_with("0::") && membership.ends_with(".scope\n"));
    in_login_scope
        && std::env::var_os(IN_SCOPE_VARIABLE).is_none()
        && Path::new("/run/systemd/system").exists()
        && systemd_run()
            .arg("true")
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
}

/// Replaces this process with the same command in a new scope. Returns only on failure.
pub fn restart_inside() -> std::io::Error {
    match std::env::current_exe() {
        Ok(program) => systemd_run()
            .arg(program)
            .args(std::env::args_os().skip(1))
            .env(IN_SCOPE_VARIABLE, "1")
            .exec(),
        Err(error) => error,
    }
}

fn systemd_run() -> Command {
    let mut command = Command::new("systemd-run");
    if !rustix::process::geteuid().is_root() {
        command.arg("--user");
    }
    command.args([
        "--scope",
        "--quiet",
        "--collect",
        "--property=Delegate=yes",
        "--",
    ]);
    command
}
