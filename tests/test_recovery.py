"""A session whose interpreter dies returns to its state after the last finished run."""

import random

import pytest

from harness.recovery import SEGFAULT, Session

MEMORY_MIB = 512
LOAD = """
    import numpy as np, pandas as pd
    table = pd.DataFrame(np.ones((2_500_000, 10)), copy=False)
    int(table.memory_usage(index=False).sum())
"""
# Each failure's code, status and request fields. The allocation is bounded at 1.5 GB.
FAILURES = {
    "segfault": (SEGFAULT, "crashed", {}),
    "out_of_memory": ("hoard = [b'x' * 10_000_000 for _ in range(150)]", "out_of_memory", {}),
    "deaf_loop": (
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
        "while True: pass",
        "timeout",
        {"timeout_seconds": 1},
    ),
}


@pytest.fixture
def open_session(server):
    sessions = []

    def create(**settings):
        sessions.append(Session(server.client, memory_mib=MEMORY_MIB, **settings))
        return sessions[-1]

    yield create
    for session in sessions:
        server.client.delete(session.path)


@pytest.fixture
def session(open_session):
    return open_session()


@pytest.mark.parametrize("names", [*FAILURES, " ".join([*FAILURES, *FAILURES])])
def test_dataframe_survives(session, names):
    assert session.value(LOAD) == 200_000_000
    for name in names.split():
        code, status, fields = FAILURES[name]
        result = session.run(f"table.iloc[0, 0] = -1\n{code}", **fields)
        assert (result["status"], result["variables"]) == (status, "rolled_back"), result
        assert session.value("table.sum().sum()") == 25_000_000


def test_failures_need_no_finished_run_between_them(session):
    session.value(LOAD)
    for code, status, fields in FAILURES.values():
        result = session.run(code, **fields)
        assert (result["status"], result["variables"]) == (status, "rolled_back"), result
    assert session.value("table.shape") == [2_500_000, 10]


def test_run_that_raised_counts_as_finished(session):
    assert session.run("x = 1\n1 / 0")["status"] == "error"
    assert session.crash("x = 2; print('last words')")["stdout"] == "last words\n"
    assert session.value("x") == 1


def test_rewriting_an_array_near_the_limit_succeeds(session):
    session.value("import numpy as np; array = np.ones(420 * 2**20 // 8)")
    for expected in (2, 3, 4):
        assert session.value("array += 1; array[-1]") == expected


def test_without_recovery_a_crash_resets(open_session):
    session = open_session(recovery=False)
    session.value("x = 1")
    assert session.run(SEGFAULT)["variables"] == "reset"
    assert session.run("x")["error"]["name"] == "NameError"


@pytest.mark.parametrize("thread", ["", "threading.Timer(600, print).start()"])
def test_random_state_is_restored(session, thread):
    session.value(
        f"import random, threading, numpy\nrandom.seed(1); numpy.random.seed(1)\n{thread}"
    )
    draw = "random.random(), numpy.random.randint(1000)"
    session.crash(draw)
    assert session.value(draw) == [random.Random(1).random(), 37]


def test_file_offsets_are_restored_and_nothing_is_written_twice(session):
    session.value("""
        open("digits", "w").write("0123456789")
        digits = open("digits", "rb", buffering=0); digits.read(2)
        log = open("log", "a"); log.write("a")
    """)
    session.crash("digits.read(5); open('made', 'w').close()")
    code = "import os; log.close(); digits.read(2), open('log').read()"
    assert session.value(code) == ["23", "a"]
    assert session.value("os.path.exists('made')") is True


def test_signals_and_directory_are_as_they_were(session):
    session.value("""
        import os, signal
        os.chdir("output")
        calls = []
        signal.signal(signal.SIGUSR1, lambda *_: calls.append(1))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        def state():
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
            name = open("/proc/self/comm").read()
            return os.getcwd(), mask, signal.getsignal(signal.SIGINT), name
        before = state()
    """)
    session.crash("os.chdir('/tmp'); signal.signal(signal.SIGUSR1, signal.SIG_IGN)")
    code = "signal.raise_signal(signal.SIGUSR1); state() == before, calls"
    assert session.value(code) == [True, [1]]


def test_only_the_failed_runs_children_are_killed(session):
    session.value("import subprocess; subprocess.Popen(['sleep', '601']); None")
    session.crash("subprocess.Popen('sleep 602 & sleep 603', shell=True, process_group=0)")
    code = "import glob; [open(path).read() for path in glob.glob('/proc/[0-9]*/cmdline')]"
    assert [line for line in session.value(code) if "sleep" in line] == ["sleep\x00601\x00"]


def test_code_never_meets_the_standby(session):
    session.value("import os; forks = []; os.register_at_fork(before=lambda: forks.append(1))")
    assert session.run("os.wait()")["error"]["name"] == "ChildProcessError"
    assert session.value("forks") == []


def test_standby_holds_no_pipe_port_or_lock_open(session):
    session.value("""
        import fcntl, socket, subprocess
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        listener = socket.create_server(("127.0.0.1", 8000))
        lock = open("lock", "w"); fcntl.flock(lock, fcntl.LOCK_EX)
    """)
    code = """
        listener.close(); socket.create_server(("127.0.0.1", 8000)).close()
        lock.close(); fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        child.stdin.close(); child.wait(20)
    """
    assert session.value(code) == 0


def test_listeners_pipes_and_the_event_loop_work_afterwards(session):
    session.value("""
        import asyncio, os
        reader, writer = os.pipe()
        server = await asyncio.start_server(lambda _, out: out.write(b"hi"), "127.0.0.1", 8000)
    """)
    session.crash("server.close()")
    code = """
        stream, out = await asyncio.open_connection("127.0.0.1", 8000)
        await asyncio.to_thread(os.write, writer, b"pipe")
        await stream.read(2), os.read(reader, 4)
    """
    assert session.value(code) == ["hi", "pipe"]


def test_lost_threads_are_reported(session):
    session.value("import threading; timer = threading.Timer(600, print); timer.start()")
    assert "thread" in str(session.crash()["warnings"])
    assert session.value("timer.is_alive(), threading.active_count()") == [False, 1]
    assert "thread" not in str(session.crash()["warnings"])


def test_numerical_thread_pools_survive(session):
    work = """
        import numpy as np, pandas as pd
        from sklearn.cluster import KMeans
        data = np.random.rand(2000, 200)
        pd.DataFrame(data).to_parquet("/tmp/data.parquet")
        (data.T @ data).shape, len(KMeans(2).fit(pd.read_parquet("/tmp/data.parquet")).labels_)
    """
    assert session.value(work) == [[200, 200], 2000]
    assert "thread" not in str(session.crash()["warnings"])
    assert session.value(work) == [[200, 200], 2000]
