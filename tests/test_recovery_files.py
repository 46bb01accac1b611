"""After a rollback, nothing that was open before it can change a file, and opening again works."""

import random
import subprocess
from contextlib import closing
from typing import NamedTuple

import pytest

from harness import Server
from harness.environment import CHECKOUT
from harness.programs import require
from harness.recovery import SEGFAULT, Session

PRELUDE = """
    import ctypes, dbm, dbm.dumb, gc, gzip, logging, mmap, os, shelve, sqlite3, subprocess
    import sys, tempfile, threading, zipfile
    import numpy as np
    sys.path.append("/workspace/packages")
    def digests():
        names = [name for name in os.listdir() if os.path.isfile(name)]
        listing = subprocess.run(["sha256sum", os.devnull, *names], capture_output=True, text=True)
        return sorted(listing.stdout.splitlines())
    def count(path="a.db"):
        code = f"import sqlite3; c = sqlite3.connect({path!r}); "
        code += "print(*c.execute('pragma integrity_check').fetchone(), end=' '); "
        code += "print(*c.execute('select count(*) from t').fetchone(), end=''); c.close()"
        return subprocess.check_output([sys.executable, "-c", code], text=True)
    def connect(*pragmas, **options):
        c = sqlite3.connect("a.db", **options)
        for pragma in (*pragmas, "synchronous=off"):
            c.execute(f"pragma {pragma}").fetchall()
        c.execute("create table if not exists t(x)")
        return c
    def insert(c, rows):
        c.executemany("insert into t values(?)", [("x" * 100,)] * rows)
"""
WAL, EXCLUSIVE = "'journal_mode=wal'", "'locking_mode=exclusive'"
DUCKDB_ROWS = "insert into t select * from range(500000)"
ZEROS = "open('a.bin', 'wb').write(bytes(8))"


class Case(NamedTuple):
    """`failed` runs just before the crash, `stale` after it, and `again` must give `expected`."""

    name: str
    opening: str
    failed: str
    stale: str
    again: str
    expected: object


def sqlite_case(arguments, pending=""):
    return Case(
        "a.db",
        f"c = connect({arguments}); insert(c, 1); c.commit(); {pending}",
        "insert(c, 1000); c.commit()",
        "c.commit(); insert(c, 1); c.commit()",
        f"c.close(); c = connect({arguments}); insert(c, 1); c.commit(); c.close(); count()",
        "ok 1012" if "insert" in pending else "ok 1002",
    )


def duckdb_case(failed, pending="", threads=2):
    opening = f"c = duckdb.connect('a.duckdb', config={{'threads': {threads}}})"
    return Case(
        "a.duckdb",
        f"import duckdb; {opening}; c.execute('create table t as from range(1000)'); {pending}",
        f"c.execute('{DUCKDB_ROWS}'); {failed}",
        "c.execute('insert into t values (1)')",
        f"{opening}; c.execute('insert into t values (1)'); c.close(); {opening}\n"
        "c.execute('select count(*) from t').fetchone()[0]",
        501_001,
    )


def shelf_case(name, opening):
    return Case(
        name,
        f"s = {opening}; s['a'] = 1; s.close(); s = {opening}; s['a']",
        "s['b'] = 2; s.close()",
        "s['c'] = 3",
        f"s = {opening}; s['d'] = 4; s.close(); dict({opening})",
        {"a": 1, "b": 2, "d": 4},
    )


def memory_case(opening, stale):
    again = "m = np.memmap('a.bin'); m[2] = 3; m.flush(); list(open('a.bin', 'rb').read(4))"
    return Case("a.bin", f"{ZEROS}; {opening}", "m[0] = 1", stale, again, [1, 0, 3, 0])


def text_case(opening, failed, stale):
    again = "f = open('a.txt', 'a'); f.write('three'); f.close(); open('a.txt').read()"
    return Case("a.txt", opening, failed, stale, again, "one two three")


MMAP = "f = open('a.bin', 'r+b'); m = mmap.mmap(f.fileno(), 0)"
KINDS = {
    "sqlite": sqlite_case(WAL),
    "sqlite_transaction": sqlite_case("", "insert(c, 10)"),
    "duckdb": duckdb_case("c.execute('checkpoint')"),
    "shelve": shelf_case("a", "shelve.open('a', writeback=True)"),
    "memmap": memory_case("m = np.memmap('a.bin')", "m[1] = 2"),
    "text": text_case(
        "f = open('a.txt', 'w'); f.write('one ')", "f.write('two '); f.flush()", "f.write('X')"
    ),
}
VARIATIONS = {
    "sqlite_wal_transaction": sqlite_case(WAL, "insert(c, 10)"),
    "sqlite_exclusive": sqlite_case(
        f"{EXCLUSIVE}, {WAL}", "c.execute('pragma wal_checkpoint').fetchall()"
    ),
    "sqlite_mapped": sqlite_case(f"{WAL}, 'mmap_size=1000000'"),
    "sqlite_cursor_and_blob": sqlite_case(
        WAL,
        "rows = c.execute('select * from t a, (values (1), (2))')\n"
        "blob = c.blobopen('t', 'x', 1, readonly=True)",
    ),
    "duckdb_log": duckdb_case(""),
    "duckdb_closed": duckdb_case("c.close()", "c.execute('checkpoint')"),
    "duckdb_transaction": duckdb_case("c.commit()", "c.begin(); c.execute('from t').fetchall()"),
    "duckdb_many_threads": duckdb_case("c.execute('checkpoint')", threads=16),
    "duckdb_results": duckdb_case(
        "c.execute('checkpoint')",
        "other = [c.cursor()]; other[0].execute('from t').fetchone()\n"
        "relation = c.sql('from t'); relation.fetchall(); lazy = c.table('t')",
    ),
    "duckdb_attached": Case(
        "a.duckdb",
        "import duckdb; duckdb.sql(\"attach 'a.duckdb'; create table a.t as from range(1000)\")\n"
        "c = duckdb.default_connection()",
        "duckdb.sql('insert into a.t from range(5); checkpoint a')",
        "c.execute('insert into a.t values (1)')",
        "duckdb.sql(\"attach 'a.duckdb'; select count(*) from a.t\").fetchall()",
        [[1005]],
    ),
    "dumb_dbm": shelf_case("a.dat", "shelve.Shelf(dbm.dumb.open('a'))"),
    "mmap": memory_case(MMAP, "m[1] = 2"),
    "mmap_view": memory_case(f"{MMAP}; view = memoryview(m)", "view[1] = 2"),
    "array_on_mmap": memory_case(f"{MMAP}; a = np.frombuffer(m, 'u1')", "a[1] = 2"),
    "memmap_view": memory_case(
        "m = np.memmap('a.bin'); views = {'a': (np.asarray(m)[1:],)}", "views['a'][0][0] = 2"
    ),
    "descriptor": text_case(
        "f = os.open('a.txt', os.O_WRONLY | os.O_CREAT); os.write(f, b'one ')",
        "os.write(f, b'two ')",
        "os.write(f, b'X')",
    ),
    "copied_number": text_case(
        "f = open('a.txt', 'a'); f.write('one '); number = f.fileno()",
        "f.write('two '); f.flush()",
        "others = [open('a.txt', 'a') for _ in range(8)]; os.write(number, b'X')",
    ),
    "gzip": Case(
        "a.gz",
        "f = gzip.open('a.gz', 'wt'); f.write('one ')",
        "f.write('two'); f.close()",
        "f.write('X')",
        "gzip.open('a.gz', 'rt').read()",
        "one two",
    ),
    "parquet": Case(
        "a.parquet",
        "import pyarrow as pa, pyarrow.parquet as pq; table = pa.table({'x': [1]})\n"
        "f = pq.ParquetWriter('a.parquet', table.schema); f.write_table(table)",
        "f.write_table(table); f.close()",
        "f.write_table(table)",
        "pq.read_table('a.parquet').num_rows",
        2,
    ),
    "zip": Case(
        "a.zip",
        "f = zipfile.ZipFile('a.zip', 'w'); f.writestr('one', '1')",
        "f.writestr('two', '2'); f.close()",
        "f.writestr('X', 'X')",
        "zipfile.ZipFile('a.zip').namelist()",
        ["one", "two"],
    ),
}


@pytest.fixture(scope="module")
def server(built_template):
    """Its sandboxes see DuckDB in /workspace/packages."""
    folder = subprocess.check_output(CHECKOUT / "scripts/test-guest-packages", text=True).strip()
    profiles = {"standard": {"mounts": {"packages": {"source": folder}}}}
    with closing(Server({"profiles": profiles})) as shared:
        yield shared.start()


@pytest.fixture
def session(server):
    session = Session(server.client)
    session.value(PRELUDE)
    yield session
    server.client.delete(session.path)


def closed_files(result):
    return "".join(each["message"] for each in result["warnings"] if each["code"] == "files_closed")


def check(session, case):
    session.value(f"{case.opening}\nNone")
    result = session.crash(f"{case.failed}\nprint(digests(), end='', flush=True)")
    assert f": {case.name}" in closed_files(result), result
    error = session.run(case.stale)["error"]
    assert error, "the outdated object still works"
    assert case.name in error["message"]
    assert "open it again" in error["message"]
    assert session.value("gc.collect(); str(digests())") == result["stdout"]
    assert session.value(case.again) == case.expected


class TestEveryKind:
    @pytest.mark.parametrize("kind", KINDS)
    def test_old_object_fails_and_a_new_one_works(self, session, kind):
        check(session, KINDS[kind])


@pytest.mark.parametrize("variation", VARIATIONS)
def test_variation(session, variation):
    check(session, VARIATIONS[variation])


def test_under_gvisor(start_server):
    require("runsc", "runsc")
    settings = {"profiles": {"standard": {"isolation": "gvisor"}}, "sandbox": {"pool_size": 0}}
    session = Session(start_server(settings).client)
    session.value(PRELUDE)
    check(session, VARIATIONS["sqlite_exclusive"])
    check(session, KINDS["memmap"])


def test_rows_survive_another_process_that_removed_the_log(session):
    session.value(f"c = connect({WAL}); insert(c, 1); c.commit()")
    session.crash()
    assert session.value("count()") == "ok 1"
    assert "open it again" in session.run("insert(c, 1000); c.commit()")["error"]["message"]
    assert session.value("c = connect(); insert(c, 1000); c.commit(); count()") == "ok 1001"
    assert session.value("insert(c, 1); c.commit(); count()") == "ok 1002"


def test_journal_of_an_unfinished_write_is_left_for_the_next_connection(session):
    session.value("c = connect('cache_size=10'); insert(c, 2000); c.commit(); insert(c, 1)")
    session.crash("c.execute('update t set x = 1')")
    code = "connect().execute('select count(*) from t where x <> 1').fetchone()[0], count()"
    assert session.value(code) == [2000, "ok 2000"]


def test_reader_does_not_pass_on_its_old_view(session):
    session.value(f"""
        c = connect({WAL}); insert(c, 1); c.commit(); c.close()
        reader = sqlite3.connect("file:a.db?mode=ro", uri=True); reader.execute("select * from t")
        import duckdb
        duckdb.connect("a.duckdb").execute("create table t as from range(1)").close()
        duck = duckdb.connect("a.duckdb", read_only=True); duck.execute("from t").fetchall()
    """)
    result = session.crash("""
        reader.close(); c = connect(); insert(c, 1); c.commit(); c.close()
        duck.close(); duckdb.connect("a.duckdb").execute("insert into t values (1)").close()
    """)
    assert ": a.db, a.duckdb." in closed_files(result)
    code = """
        connections = connect(), duckdb.connect("a.duckdb", read_only=True)
        [c.execute("select count(*) from t").fetchone()[0] for c in connections]
    """
    assert session.value(code) == [2, 2]


def test_what_is_only_in_memory_stays_open(session):
    session.value("""
        import duckdb, multiprocessing
        on_disk = connect(), duckdb.connect("a.duckdb")
        in_memory = sqlite3.connect(":memory:"), duckdb.connect(config={"threads": 8}), duckdb
        for c in in_memory:
            c.execute("create table t as select 7")
        scratch = tempfile.TemporaryFile(); scratch.write(b"one ")
        shared, plain = multiprocessing.Value("i", 1), shelve.Shelf({})
    """)
    assert ": a.db, a.duckdb." in closed_files(session.crash())
    code = """
        scratch.write(b"two"); scratch.seek(0); shared.value += 1; plain["a"] = 1
        rows = [c.execute("select * from t").fetchone()[0] for c in in_memory]
        in_memory[1].close()
        rows, scratch.read(), shared.value
    """
    assert session.value(code) == [[7, 7, 7], "one two", 2]


def test_nameless_file_that_the_failed_run_changed_is_closed(session):
    session.value("scratch = tempfile.TemporaryFile(buffering=0); scratch.write(b'one ')")
    assert closed_files(session.crash("scratch.write(b'two')"))
    assert "open it again" in session.run("scratch.write(b'X')")["error"]["message"]


def test_logs_and_redirected_output_go_on_at_the_end_of_their_files(session):
    session.value("""
        logging.basicConfig(filename="a.log", filemode="w", format="%(message)s")
        os.dup2(os.open("out", os.O_WRONLY | os.O_CREAT), 1)
        def say(word):
            logging.warning(word); print(word, flush=True)
        say("one")
    """)
    session.crash("say('two')")
    code = "say('three'); open('a.log').read(), open('out').read()"
    assert session.value(code) == ["one\ntwo\nthree\n"] * 2


def test_process_of_an_earlier_run_keeps_its_offset(session):
    session.value("""
        os.mkfifo("/tmp/go"); os.mkfifo("/tmp/done")
        log = open("log", "w")
        script = "for n in 1 2; do cat /tmp/go; echo $n; : >/tmp/done; done"
        subprocess.Popen(script, shell=True, stdout=log)
        def step():
            open("/tmp/go", "w").close(); open("/tmp/done").read()
    """)
    session.crash("step()")
    assert session.value("step(); open('log').read()") == "1\n2\n"


def test_destructors_and_exit_handlers_write_nothing(session):
    session.value("""
        import atexit
        class Saver:
            def __init__(self):
                self.file = open("a.txt", "w")
            def save(self):
                try:
                    self.file.write("OLD"); self.file.close()
                except ValueError:
                    pass
            __del__ = save
        saver = Saver(); atexit.register(Saver().save)
    """)
    session.crash("open('a.txt', 'w').write('newer')")
    assert session.value("del saver; atexit._run_exitfuncs(); open('a.txt').read()") == "newer"


def test_another_threads_connection_is_not_closed_by_the_fork(session):
    session.value("""
        from concurrent.futures import ThreadPoolExecutor
        worker, own = ThreadPoolExecutor(1), threading.local()
        def begin():
            own.file = open("a.txt", "a"); own.file.write("once")
            own.c = connect(); insert(own.c, 5)
        worker.submit(begin).result()
    """)
    assert session.value("os.path.exists('a.db-journal')") is True
    session.crash("worker.submit(lambda: own.c.commit()).result()")
    code = "c = connect(); insert(c, 1); c.commit(); count(), open('a.txt').read()"
    assert session.value(code) == ["ok 6", "once"]


def test_standbys_that_are_killed_change_nothing(session):
    session.value("c = connect(); insert(c, 5); f = open('a.txt', 'a'); f.write('once')")
    for _ in range(3):  # Each run's standby replaces the last.
        assert session.value("os.path.exists('a.db-journal')") is True
    result = session.run(f"c.commit(); os.kill(-1, 9)\n{SEGFAULT}")
    assert result["variables"] == "reset"
    session.value(PRELUDE)
    assert session.value("count(), open('a.txt').read()") == ["ok 5", "once"]


@pytest.mark.parametrize(
    ("opening", "name"),
    [
        (f"{ZEROS}; {MMAP}; number = ctypes.c_int.from_buffer(m)", "a.bin"),
        (f"{ZEROS}; import pyarrow; m = pyarrow.memory_map('a.bin', 'r+')", "a.bin"),
        (
            "connect().close(); import _sqlite3; handle = ctypes.c_void_p()\n"
            "ctypes.CDLL(_sqlite3.__file__).sqlite3_open(b'a.db', ctypes.byref(handle))",
            "a.db",
        ),
    ],
    ids=["structure", "native_mapping", "native_connection"],
)
def test_what_cannot_be_closed_resets_the_variables(session, opening, name):
    session.value(f"{opening}\nNone")
    result = session.run(SEGFAULT)
    assert result["variables"] == "reset"
    assert f"cannot be closed, of {name}." in result["warnings"][0]["message"]


def test_many_files_are_counted_and_their_numbers_come_back(session):
    opening = "files = [open(f'{n:02}.txt', 'w') for n in range(30)]"
    before = session.value("len(os.listdir('/proc/self/fd'))")
    for _ in range(2):
        session.value(opening)
        assert "18.txt, 19.txt and 10 more." in closed_files(session.crash())
    assert not closed_files(session.crash())
    assert session.value("del files; gc.collect(); len(os.listdir('/proc/self/fd'))") == before


def test_no_commit_is_lost_in_any_order_of_writes_and_crashes(session):
    opening = f"""
        import duckdb
        both = connect({WAL}), duckdb.connect("a.duckdb", config={{"threads": 8}})
        both[1].execute("create table if not exists t(x int)")
        def write():
            for c in both:
                c.execute("insert into t values (1)"); c.commit()
    """
    steps, rows = random.Random(1).choices(["write", "write and crash", "crash"], k=12), 0
    session.value(opening)
    for step in steps:
        rows += "write" in step
        if "crash" in step:
            session.crash("write()" if "write" in step else "")
            session.value(opening)
        else:
            session.value("write()")
    code = "[c.execute('select count(*) from t').fetchone()[0] for c in both], count()"
    assert session.value(code) == [[rows, rows], f"ok {rows}"]
