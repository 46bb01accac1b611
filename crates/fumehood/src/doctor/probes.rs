//! Small programs that show, from inside a sandbox, that each layer holds.

use std::collections::BTreeMap;

use fumehood_engine::{Engine, Error, Host, Outcome, RunSpec, SandboxSpec};
use fumehood_policy::LimitRules;
use fumehood_types::{
    DEFAULT_TEMPLATE, Isolation, Language, Limits, Message, Restrictions, Status, ToMessage, msg,
};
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
    shows: Message,
}

static PROBES: [Probe; 8] = [
    Probe {
        name: "privileges",
        code: "status = open('/proc/self/status').read()
assert 'CapEff:\\t' + '0' * 16 in status and 'NoNewPrivs:\\t1' in status
assert refusal(lambda: os.setuid(0))",
        expected: Status::Success,
        shows: msg!("doctor-privileges"),
    },
    Probe {
        name: "filesystem",
        code: "for folder in '/', '/usr/bin', '/opt/template':
    assert os.statvfs(folder).f_flag & os.ST_RDONLY, folder
assert not os.path.exists('/etc/shadow')
open('/workspace/probe', 'w').close()",
        expected: Status::Success,
        shows: msg!("doctor-filesystem"),
    },
    Probe {
        name: "network",
        code: "assert len(open('/proc/net/route').readlines()) <= 1
socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname()).close()",
        expected: Status::Success,
        shows: msg!("doctor-network"),
    },
    Probe {
        name: "seccomp",
        code: "libc = ctypes.CDLL(None, use_errno=True)
assert libc.unshare(0) == -1 and ctypes.get_errno() == errno.EPERM
assert libc.personality(0xFFFFFFFF) == -1 or libc.personality(0xFFFFFFFF) == -errno.ENOSYS",
        expected: Status::Success,
        shows: msg!("doctor-seccomp"),
    },
    Probe {
        name: "landlock",
        code: "assert refusal(lambda: open('/proc/self/comm', 'w')) == 'EACCES'",
        expected: Status::Success,
        shows: msg!("doctor-landlock"),
    },
    Probe {
        name: "memory_limit",
        code: "held = b'x' * (300 << 20)",
        expected: Status::OutOfMemory,
        shows: msg!("doctor-memory"),
    },
    Probe {
        name: "process_limit",
        code: "for _ in range(24):
    if os.fork() == 0:
        time.sleep(30)
        os._exit(0)",
        expected: Status::LimitExceeded,
        shows: msg!("doctor-processes"),
    },
    Probe {
        name: "font",
        code: "import matplotlib.pyplot as plt
plt.title('销售 うりあげ 매출 −1')",
        expected: Status::Success,
        shows: msg!("doctor-font"),
    },
];

static OWN_KERNEL: Probe = Probe {
    name: "gvisor",
    code: "assert os.uname().version != HOST_KERNEL
assert 'CapEff:\\t' + '0' * 16 in open('/proc/self/status').read()
assert refusal(lambda: open('/etc/probe', 'w')) and not os.path.exists('/etc/shadow')
open('/workspace/probe', 'w').close()",
    expected: Status::Success,
    shows: msg!("doctor-own-kernel"),
};
/// Releases before March 2023 refuse a flag of `statx` that coreutils 9.1 passes.
static FILE_COMMANDS: Probe = Probe {
    name: "gvisor",
    code: "assert os.system('ls -d /') == 0, 'it fails'",
    expected: Status::Success,
    shows: msg!("doctor-file-commands"),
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
                msg!("doctor-no-landlock"),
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
                    &check,
                    advice::DEFECT,
                ));
            }
        }
        let commands = attempt(engine, &FILE_COMMANDS, Isolation::Gvisor, cancel).await?;
        if commands.status != Verdict::Ok {
            return Ok(Check::not_ok(
                "gvisor",
                Verdict::Warning,
                &commands,
                advice::OLD_GVISOR,
            ));
        }
        let detail = msg!("doctor-gvisor", runsc);
        Ok::<_, Error>(Check::ok("gvisor", detail))
    };
    probed.await.unwrap_or_else(|error| {
        let detail = match error {
            Error::Gvisor(cause) => msg!("doctor-gvisor-failed", cause),
            other => other.to_message(),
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
    let warning = outcome.warnings.first().map(ToMessage::to_message);
    if outcome.status == probe.expected && warning.is_none() {
        return Ok(Check::ok(probe.name, &probe.shows));
    }
    let cause = outcome
        .error
        .map(|error| msg!("common-about", error.name, reason = error))
        .or(warning)
        .unwrap_or(msg!("doctor-succeeded"));
    let detail = msg!("doctor-not-shown", probe.shows, cause);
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
            msg!("doctor-node", version = version.get().trim_matches('"')),
        ),
        (_, error) => Check::not_ok(
            "node",
            Verdict::Warning,
            error
                .as_ref()
                .map_or(outcome.stderr.into(), ToMessage::to_message),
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
    let run = RunSpec {
        code,
        language,
        env: &BTreeMap::new(),
        limits,
        listener: &drop,
        cancel,
        tools: None,
        main: None,
    };
    engine.acquire(spec).await?.run(&run).await
}
