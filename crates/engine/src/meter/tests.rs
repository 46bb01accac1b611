//! The meter's decisions, about an enclosure whose usage each test makes up.

use std::net::SocketAddr;
use std::path::Path;

use fumehood_types::LimitName::{CpuSeconds, MemoryMib, TimeoutSeconds, WorkspaceMib};
use futures_util::future::BoxFuture;
use tokio::net::TcpListener;

use super::*;
use crate::backend::{
    Access, Boundary, Connecting, Connection, Files, Process, ProcessInfo, Reading, Stdin,
    resident_bytes,
};
use crate::tier::Tier;

const HOUR: Duration = Duration::from_hours(1);
const LIMITS: Limits = Limits {
    timeout_seconds: 1.0,
    memory_mib: 100,
    cpu_seconds: 50.0,
    cpus: 1.0,
    processes: 8,
    open_files: 64,
    disk_mib: 10,
    workspace_mib: 1,
    output_kib: 1,
    artifact_count: 1,
    artifact_mib: 1,
    artifact_total_mib: 1,
};

#[derive(Default)]
struct Fake(Mutex<Facts>);

#[derive(Default)]
struct Facts {
    cpu_time: Duration,
    held_bytes: u64,
    processes: Vec<ProcessInfo>,
    is_silent: bool,
    lacks_cpu_controller: bool,
    refused_forks: u64,
    hard_limit: u64,
    /// The target, as `kill(2)` takes it.
    signals: Vec<(i32, Signal)>,
}

impl Boundary for Fake {
    fn usage(&self, _: u64) -> Reading {
        let facts = self.0.lock();
        Reading {
            cpu_time: facts.cpu_time,
            charged_bytes: facts.held_bytes,
            held_bytes: facts.held_bytes,
        }
    }
    fn limit_memory(&self, bytes: u64) -> Result<(), Error> {
        self.0.lock().hard_limit = bytes;
        Ok(())
    }
    fn limits_cpu_share(&self) -> bool {
        !self.0.lock().lacks_cpu_controller
    }
    fn peak_bytes(&self) -> Option<u64> {
        None
    }
    fn out_of_memory_kills(&self) -> u64 {
        0
    }
    fn files(&self) -> &Files {
        unreachable!()
    }
    fn attach(&self, _: &Path, _: Option<&Path>, _: &str, _: Access) -> Result<(), Error> {
        unreachable!()
    }
    fn seal(&self, _: &str) -> Result<(), Error> {
        unreachable!()
    }
    fn has_one_task(&self) -> bool {
        unreachable!()
    }
    fn takes_new_work(&self) -> bool {
        unreachable!()
    }
    fn kill(&self) {
        unreachable!()
    }
    fn wait_until_empty(&self) {
        unreachable!()
    }
}

impl Enclosure for Fake {
    fn signal(&self, target: Target, signal: Signal) {
        self.0.lock().signals.push((target.as_raw(), signal));
    }
    fn processes(&self) -> Option<Vec<ProcessInfo>> {
        let facts = self.0.lock();
        (!facts.is_silent).then(|| facts.processes.clone())
    }
    fn bytes_only_of(&self, some: &[ProcessInfo], _: &[ProcessInfo], _: u64) -> Option<u64> {
        Some(resident_bytes(some))
    }
    fn refused_forks(&self) -> Option<u64> {
        Some(self.0.lock().refused_forks)
    }
    fn spawn(&self, _: Tier, _: Stdin) -> Result<(Process, Connection), Error> {
        unreachable!()
    }
    fn adopt(&self, _: u32) -> Result<Process, Error> {
        unreachable!()
    }
    fn signal_process(&self, _: &Process, _: Signal) {
        unreachable!()
    }
    fn end<'a>(&'a self, _: &'a Process) -> BoxFuture<'a, ()> {
        unreachable!()
    }
    fn kill_family(&self, _: u32) {
        unreachable!()
    }
    fn listen(&self, _: SocketAddr) -> Result<TcpListener, Error> {
        unreachable!()
    }
    fn connect(&self, _: SocketAddr) -> Result<Connecting, Error> {
        unreachable!()
    }
    fn is_alive(&self) -> bool {
        unreachable!()
    }
}

impl Fake {
    fn start(facts: Facts, session: Option<SessionRules>) -> (Arc<Self>, Meter) {
        let fake = Arc::new(Self(Mutex::new(facts)));
        let enclosure: Arc<dyn Enclosure> = fake.clone();
        let meter = Meter::start(&enclosure, &Arc::default(), LIMITS, session);
        (fake, meter.unwrap())
    }

    fn session() -> (Arc<Self>, Meter) {
        let rules = SessionRules {
            has_standbys: true,
            ..SessionRules::default()
        };
        Self::start(Facts::default(), Some(rules))
    }

    /// Each process as its id, which is also its family, its name and its MiB.
    fn hold(&self, processes: &[(u32, &str, u64)]) {
        let describe = |&(pid, name, mib): &(u32, &str, u64)| ProcessInfo {
            pid,
            session: pid,
            name: name.to_owned(),
            is_exiting: false,
            resident_bytes: mib * MIB,
        };
        let mut facts = self.0.lock();
        facts.processes = processes.iter().map(describe).collect();
        facts.held_bytes = resident_bytes(&facts.processes);
    }

    fn spend(&self, seconds: u64) {
        self.0.lock().cpu_time += Duration::from_secs(seconds);
    }

    fn take_signals(&self) -> Vec<(i32, Signal)> {
        std::mem::take(&mut self.0.lock().signals)
    }
}

#[test]
fn the_hard_limit_leaves_room_for_files_and_standbys() {
    let (alone, _) = Fake::start(Facts::default(), None);
    assert_eq!(alone.0.lock().hard_limit, (100 + 10 + 16) * MIB);
    assert_eq!(Fake::session().0.0.lock().hard_limit, (200 + 10 + 16) * MIB);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lone_run_ends_as_soon_as_memory_passes_the_limit() {
    let (fake, meter) = Fake::start(Facts::default(), None);
    let run = meter.begin(2, Work::Run(HOUR));
    fake.hold(&[(2, "python", 100)]);
    assert_eq!(run.check(), None);
    fake.hold(&[(2, "python", 60), (3, "standby", 41)]);
    assert_eq!(run.check(), Some(MemoryMib));
    assert_eq!(run.usage().peak_memory_bytes, 101 * MIB);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_loses_only_its_largest_process() {
    let (fake, meter) = Fake::session();
    let run = meter.begin(2, Work::Run(HOUR));
    let command = meter.begin(3, Work::Command(None));
    fake.hold(&[(2, "python", 30), (3, "sort", 80)]);
    assert_eq!(run.check(), None);
    assert_eq!(fake.take_signals(), [(3, Signal::KILL)]);
    fake.hold(&[(2, "python", 30)]);
    assert_eq!(command.check(), Some(MemoryMib));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standby_is_free_only_up_to_a_point() {
    let (fake, meter) = Fake::session();
    let run = meter.begin(2, Work::Run(HOUR));
    fake.hold(&[(2, "python", 90), (3, "standby", 90)]);
    assert_eq!(run.check(), None);
    assert_eq!(fake.take_signals(), []);
    fake.hold(&[(2, "python", 101), (3, "standby", 201)]);
    assert_eq!(run.check(), None);
    assert_eq!(fake.take_signals(), [(3, Signal::KILL)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_more_is_killed_while_a_process_is_dying() {
    let (fake, meter) = Fake::session();
    let run = meter.begin(2, Work::Run(HOUR));
    fake.hold(&[(2, "python", 150), (3, "sort", 0)]);
    fake.0.lock().processes[1].is_exiting = true;
    assert_eq!(run.check(), None);
    assert_eq!(fake.take_signals(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_enclosure_that_hides_its_processes_is_ended() {
    let (fake, meter) = Fake::session();
    let run = meter.begin(2, Work::Run(HOUR));
    fake.hold(&[(3, "sort", 150)]);
    fake.0.lock().is_silent = true;
    assert_eq!(run.check(), Some(MemoryMib));
    assert_eq!(fake.take_signals(), [(-1, Signal::KILL)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn work_is_charged_from_its_start_and_only_with_a_timeout() {
    let (fake, meter) = Fake::session();
    fake.spend(500);
    fake.0.lock().refused_forks = 4;
    let run = meter.begin(2, Work::Run(HOUR));
    let timed = meter.begin(3, Work::Command(Some(HOUR)));
    let server = meter.begin(4, Work::Command(None));
    fake.spend(50);
    assert_eq!(run.check(), None);
    assert_eq!(run.refused_a_process(), Some(false));
    fake.spend(1);
    fake.0.lock().refused_forks = 5;
    assert_eq!(run.check(), Some(CpuSeconds));
    assert_eq!(timed.check(), Some(CpuSeconds));
    assert_eq!(server.check(), None);
    assert_eq!(run.usage().cpu_ms, 51_000);
    assert_eq!(run.refused_a_process(), Some(true));
}

#[tokio::test(flavor = "multi_thread")]
async fn code_that_is_ahead_of_its_share_is_stopped_again_and_again() {
    let facts = Facts {
        lacks_cpu_controller: true,
        cpu_time: HOUR,
        ..Facts::default()
    };
    let (fake, meter) = Fake::start(facts, None);
    let run = meter.begin(2, Work::Run(HOUR));
    run.check();
    assert_eq!(fake.take_signals(), []);
    fake.spend(40);
    run.check();
    run.check();
    assert_eq!(fake.take_signals(), [(-1, Signal::STOP); 2]);
}

#[test]
fn a_throttle_lets_code_go_on_once_it_has_earned_its_time() {
    let mut throttle = Throttle::new(1.0);
    assert_eq!(throttle.update(Duration::ZERO), None);
    let mut word = throttle.update(Duration::from_millis(150));
    while word == Some(true) {
        std::thread::sleep(Duration::from_millis(10));
        word = throttle.update(Duration::ZERO);
        assert!(word.is_some());
    }
    assert_eq!(throttle.update(Duration::ZERO), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn time_does_not_pass_while_frozen_and_code_that_wakes_is_stopped() {
    let (fake, meter) = Fake::session();
    meter.freezer.hold(&*fake);
    let mut run = meter.begin(2, Work::Run(Duration::from_millis(30)));
    for _ in 0..5 {
        assert_eq!(run.tick().await, None);
    }
    assert_eq!(fake.take_signals(), [(-1, Signal::STOP)]);
    fake.spend(1);
    assert_eq!(run.tick().await, None);
    meter.freezer.release(&*fake);
    assert_eq!(
        fake.take_signals(),
        [(-1, Signal::STOP), (-1, Signal::CONT)]
    );
    while run.tick().await != Some(TimeoutSeconds) {}
    assert!(run.elapsed() >= Duration::from_millis(29));
}

#[tokio::test(flavor = "multi_thread")]
async fn grace_outlasts_the_limit_that_was_passed() {
    let (fake, meter) = Fake::session();
    let mut run = meter.begin(2, Work::Run(Duration::ZERO));
    fake.spend(51);
    assert_eq!(run.tick().await, Some(CpuSeconds));
    run.allow_grace(HOUR);
    assert_eq!(run.tick().await, None);
    run.allow_grace(Duration::ZERO);
    assert_eq!(run.tick().await, Some(TimeoutSeconds));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_that_fills_its_workspace_is_noticed_in_the_background() {
    let folder = tempfile::tempdir().unwrap();
    let rules = SessionRules {
        folders: [folder.path().to_owned()].into(),
        polls_disk: true,
        has_standbys: false,
    };
    let (fake, meter) = Fake::start(Facts::default(), Some(rules));
    let mut background = meter.begin(0, Work::Background);
    let run = meter.begin(2, Work::Run(HOUR));
    for number in 0..300 {
        std::fs::write(folder.path().join(number.to_string()), "").unwrap();
    }
    fake.spend(1);
    background.tick().await;
    assert_eq!(run.check(), Some(WorkspaceMib));
    assert_eq!(fake.take_signals(), []);
}
