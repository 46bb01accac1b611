//! Runs the operator's scanner on what an install brought. Anything but success is a refusal.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use fumehood_policy::PackageRules;
use fumehood_types::{InstalledPackage, Message, msg};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;

const KEPT_OUTPUT_BYTES: u64 = 600;

/// Ends whatever the scanner started, too.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// The error is a clause that says why not.
pub(super) async fn vet(
    rules: &PackageRules,
    files: &Path,
    packages: &[&InstalledPackage],
) -> Result<(), Message> {
    let Some((program, arguments)) = rules.scanner.split_first() else {
        return Ok(());
    };
    let mut command = Command::new(program);
    // Never in `files`, from which an interpreter would import.
    command.args(arguments).arg(files).current_dir("/");
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"FUMEHOOD_"))
    {
        command.env_remove(name);
    }
    match timeout(
        Duration::from_secs_f64(rules.timeout_seconds),
        run(command, packages),
    )
    .await
    {
        Ok(Ok((status, _))) if status.success() => Ok(()),
        Ok(Ok((status, output))) if output.is_empty() => {
            Err(msg!("packages-scanner-status", status))
        }
        Ok(Ok((_, output))) => Err(msg!("packages-scanner-refused", output)),
        Ok(Err(error)) => {
            tracing::error!(program, %error, "could not run the package scanner");
            Err(msg!("packages-scanner-broken"))
        }
        Err(_) => Err(msg!(
            "packages-scanner-timeout",
            seconds = rules.timeout_seconds
        )),
    }
}

async fn run(
    mut command: Command,
    packages: &[&InstalledPackage],
) -> io::Result<(ExitStatus, String)> {
    let list = serde_json::to_vec(packages)?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn()?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let input = child.stdin.take();
    let feeding = async {
        // A scanner need not read it.
        if let Some(mut input) = input {
            let _ = input.write_all(&list).await;
        }
    };
    let ((), stdout, stderr) = tokio::join!(
        feeding,
        head(child.stdout.take()),
        head(child.stderr.take())
    );
    let status = child.wait().await?;
    // The number is free for another process now.
    group.0 = None;
    let said = if stdout.is_empty() { stderr } else { stdout };
    Ok((status, said))
}

/// Reads to the end, so that the scanner never waits on a full pipe.
async fn head(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut stream) = stream {
        let _ = (&mut stream)
            .take(KEPT_OUTPUT_BYTES)
            .read_to_end(&mut bytes)
            .await;
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&bytes)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
