//! Small programs that show, from inside a sandbox, that each layer holds.

use std::collections::BTreeMap;

use fumehood_engine::{Engine, Error, Job, Outcome, SandboxSpec};
use fumehood_policy::LimitRules;
use fumehood_types::{DEFAULT_TEMPLATE, Language, Limits, Restrictions, Status};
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

pub(super) async fn run_all(
    engine: &Engine,
    has_landlock: bool,
    cancel: &CancellationToken,
) -> Result<Vec<Check>, Error> {
    let limits = Limits {
        memory_mib: 256,
        processes: 16,
        timeout_seconds: 120.0,
        ..LimitRules::STANDARD.defaults
    };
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
        let code = format!("{HELPERS}{}", probe.code);
        let outcome = run(engine, Language::Python, &code, &limits, cancel).await?;
        let warning = outcome
            .warnings
            .into_iter()
            .next()
            .map(|warning| warning.message);
        if outcome.status == probe.expected && warning.is_none() {
            checks.push(Check::ok(probe.name, probe.shows));
            continue;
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
        checks.push(Check::not_ok(probe.name, verdict, detail, fix));
    }
    Ok(checks)
}

/// TypeScript needs all that JavaScript does, and a package besides.
pub(super) async fn node(engine: &Engine, cancel: &CancellationToken) -> Result<Check, Error> {
    let (language, limits, code) = (
        Language::Typescript,
        LimitRules::STANDARD.defaults,
        "const version: string = process.version; version",
    );
    let outcome = run(engine, language, code, &limits, cancel).await?;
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
    language: Language,
    code: &str,
    limits: &Limits,
    cancel: &CancellationToken,
) -> Result<Outcome, Error> {
    let template = engine.template(DEFAULT_TEMPLATE).await?;
    let spec = SandboxSpec {
        template: &template,
        language,
        code,
        limits,
        restrictions: Restrictions::default(),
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
