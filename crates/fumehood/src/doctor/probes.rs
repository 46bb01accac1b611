//! Small programs that show, from inside a sandbox, that each layer holds.

use std::collections::BTreeMap;

use fumehood_engine::{Engine, Error, Host, Job, Outcome, SandboxSpec};
use fumehood_policy::LimitRules;
use fumehood_types::{DEFAULT_TEMPLATE, Isolation, Language, Limits, Restrictions, Status};
use tokio_util::sync::CancellationToken;

use super::{Check, Verdict, advice};

const HELPERS: &str = "
import ctypes, errno, os, socket, time
def refusal(action):
    try:
        action()
    except OSError as error:
        return errno.errorcode[error.errno]
";

struct Probe {
    name: &'static str,
    code: &'static str,
    expected: Status,
    shows: &'static str,
}

const PROBES: [Probe; 8] = [
    Probe {
        name: "privileges",
        code: "status = open('/proc/self/status').read()
assert 'CapEff:\\t' + '0' * 16 in status and 'NoNewPrivs:\\t1' in status
assert refusal(lambda: os.setuid(0))",
        expected: Status::Success,
        shows: "code has no capabilities and cannot become root",
    },
    Probe {
        name: "filesystem",
        code: "for folder in '/', '/usr/bin', '/opt/template':
    assert os.statvfs(folder).f_flag & os.ST_RDONLY, folder
assert not os.path.exists('/etc/shadow')
open('/workspace/probe', 'w').close()",
        expected: Status::Success,
        shows: "the root is minimal and read-only, and the workspace is writable",
    },
    Probe {
        name: "network",
        code: "assert len(open('/proc/net/route').readlines()) <= 1
socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname()).close()",
        expected: Status::Success,
        shows: "the only network is the sandbox's own loopback",
    },
    Probe {
        name: "seccomp",
        code: "libc = ctypes.CDLL(None, use_errno=True)
assert libc.unshare(0) == -1 and ctypes.get_errno() == errno.EPERM
assert libc.personality(0xFFFFFFFF) == -1 or libc.personality(0xFFFFFFFF) == -errno.ENOSYS",
        expected: Status::Success,
        shows: "system calls outside the allow-list are refused",
    },
    Probe {
        name: "landlock",
        code: "assert refusal(lambda: open('/proc/self/comm', 'w')) == 'EACCES'",
        expected: Status::Success,
        shows: "a write that the mounts allow is refused",
    },
    Probe {
        name: "memory_limit",
        code: "held = b'x' * (300 << 20)",
        expected: Status::OutOfMemory,
        shows: "taking 300 MiB under a limit of 256 ends the run",
    },
    Probe {
        name: "process_limit",
        code: "for _ in range(24):
    if os.fork() == 0:
        time.sleep(30)
        os._exit(0)",
        expected: Status::LimitExceeded,
        shows: "starting 24 processes under a limit of 16 is refused",
    },
    Probe {
        name: "font",
        code: "import matplotlib.pyplot as plt
plt.title('销售 うりあげ 매출 −1')",
        expected: Status::Success,
        shows: "charts have Chinese, Japanese and Korean glyphs",
    },
];

const OWN_KERNEL: Probe = Probe {
    name: "gvisor",
    code: "assert os.uname().version != HOST_KERNEL
assert 'CapEff:\\t' + '0' * 16 in open('/proc/self/status').read()
assert refusal(lambda: open('/etc/probe', 'w')) and not os.path.exists('/etc/shadow')
open('/workspace/probe', 'w').close()",
    expected: Status::Success,
    shows: "code runs on another kernel, without capabilities, in a read-only root",
};
/// Releases before March 2023 refuse a flag of `statx` that coreutils 9.1 passes.
const FILE_COMMANDS: Probe = Probe {
    name: "gvisor",
    code: "assert os.system('ls -d /') == 0, 'it fails'",
    expected: Status::Success,
    shows: "`ls` and `stat` work under this runsc",
};
const AGAIN_UNDER_GVISOR: [&str; 4] = ["network", "seccomp", "memory_limit", "process_limit"];

pub(super) async fn run_all(
    engine: &Engine,
    has_landlock: bool,
    cancel: &CancellationToken,
) -> Result<Vec<Check>, Error> {
    let mut checks = Vec::new();
    for probe in &PROBES {
        if probe.name == "landlock" && !has_landlock {
            checks.push(Check::not_ok(
                probe.name,
                Verdict::Warning,
                "this kernel has no usable Landlock",
                advice::LANDLOCK,
            ));
            continue;
        }
        checks.push(attempt(engine, probe, Isolation::Namespaces, cancel).await?);
    }
    Ok(checks)
}

/// One check for the runtime, and for the layers that its kernel takes over.
pub(super) async fn gvisor(host: &Host, engine: &Engine, cancel: &CancellationToken) -> Check {
    let probed = async {
        let runsc = host.find_runsc()?;
        let repeated = PROBES
            .iter()
            .filter(|probe| AGAIN_UNDER_GVISOR.contains(&probe.name));
        for probe in std::iter::once(&OWN_KERNEL).chain(repeated) {
            let check = attempt(engine, probe, Isolation::Gvisor, cancel).await?;
            if check.status != Verdict::Ok {
                return Ok(Check::not_ok(
                    "gvisor",
                    check.status,
                    check.detail,
                    advice::DEFECT,
                ));
            }
        }
        let commands = attempt(engine, &FILE_COMMANDS, Isolation::Gvisor, cancel).await?;
        if commands.status != Verdict::Ok {
            return Ok(Check::not_ok(
                "gvisor",
                Verdict::Warning,
                commands.detail,
                advice::OLD_GVISOR,
            ));
        }
        let detail = format!(
            "{} runs code on a kernel of its own, within the limits",
            runsc.display()
        );
        Ok::<_, Error>(Check::ok("gvisor", detail))
    };
    probed.await.unwrap_or_else(|error| {
        let detail = match error {
            Error::Gvisor(cause) => format!("gVisor did not start: {cause}"),
            other => other.to_string(),
        };
        Check::not_ok("gvisor", Verdict::Failed, detail, advice::GVISOR)
    })
}

async fn attempt(
    engine: &Engine,
    probe: &Probe,
    isolation: Isolation,
    cancel: &CancellationToken,
) -> Result<Check, Error> {
    let limits = Limits {
        memory_mib: 256,
        processes: 16,
        timeout_seconds: 120.0,
        ..LimitRules::STANDARD.defaults
    };
    let host = rustix::system::uname();
    let host = host.version().to_string_lossy();
    let code = format!("HOST_KERNEL = {host:?}{HELPERS}{}", probe.code);
    let outcome = run(
        engine,
        (Language::Python, &code),
        &limits,
        isolation,
        cancel,
    )
    .await?;
    let warning = outcome
        .warnings
        .into_iter()
        .next()
        .map(|warning| warning.message);
    if outcome.status == probe.expected && warning.is_none() {
        return Ok(Check::ok(probe.name, probe.shows));
    }
    let cause = outcome
        .error
        .map(|error| format!("{}: {}", error.name, error.message))
        .or(warning);
    let detail = format!(
        "could not show that {} ({})",
        probe.shows,
        cause.as_deref().unwrap_or("the code succeeded")
    );
    let (verdict, fix) = if probe.name == "font" {
        (Verdict::Warning, advice::FONT)
    } else {
        (Verdict::Failed, advice::DEFECT)
    };
    Ok(Check::not_ok(probe.name, verdict, detail, fix))
}

/// TypeScript needs all that JavaScript does, and a package besides.
pub(super) async fn node(engine: &Engine, cancel: &CancellationToken) -> Result<Check, Error> {
    let language = Language::Typescript;
    let limits = LimitRules::STANDARD.defaults;
    let code = "const version: string = process.version; version";
    let outcome = run(
        engine,
        (language, code),
        &limits,
        Isolation::Namespaces,
        cancel,
    )
    .await?;
    Ok(match (outcome.value, outcome.error) {
        (Some(version), None) => Check::ok(
            "node",
            format!(
                "Node {} runs JavaScript and TypeScript",
                version.get().trim_matches('"')
            ),
        ),
        (_, error) => Check::not_ok(
            "node",
            Verdict::Warning,
            error.map(|error| error.message).unwrap_or(outcome.stderr),
            advice::NODE,
        ),
    })
}

async fn run(
    engine: &Engine,
    (language, code): (Language, &str),
    limits: &Limits,
    isolation: Isolation,
    cancel: &CancellationToken,
) -> Result<Outcome, Error> {
    let template = engine.template(DEFAULT_TEMPLATE).await?;
    let spec = SandboxSpec {
        template: &template,
        language,
        code,
        limits,
        restrictions: Restrictions {
            isolation,
            ..Restrictions::default()
        },
    };
    let job = Job {
        code,
        language,
        env: &BTreeMap::new(),
        limits,
        listener: &drop,
        cancel,
        tools: None,
        main: None,
    };
    engine.acquire(spec).await?.run(&job).await
}
