"""Notebook code uses worker processes the same way on every version of Python."""

import pytest

from harness.session import Session

POOLS = {
    "Pool": "from multiprocessing import Pool",
    "ProcessPoolExecutor": "from concurrent.futures import ProcessPoolExecutor as Pool",
}
MAP = "with Pool(2) as pool:\n    results = list(pool.map(scale, [1, 2]))\nresults"


@pytest.mark.parametrize("pool", POOLS)
def test_pool_needs_no_main_guard(server, pool):
    code = f"{POOLS[pool]}\nprint('once', flush=True)\ndef scale(n): return n * 3\n{MAP}"
    result = server.run(code, timeout_seconds=20)
    outcome = result["status"], result["value"], result["stdout"], result["stderr"]
    assert outcome == ("success", [3, 6], "once\n", ""), result


@pytest.mark.parametrize("pool", POOLS)
def test_worker_sees_the_sessions_variables(server, pool):
    session = Session(server.client)
    session.ok(f"{POOLS[pool]}\nfactor = sum(range(5))\ndef scale(n): return n * factor")
    assert session.value(MAP, timeout_seconds=20) == [10, 20]
    session.delete()


def test_code_can_still_choose_a_start_method(server):
    code = "import multiprocessing as m\nm.set_start_method('spawn')\nm.get_start_method()"
    assert server.run(code)["value"] == "spawn"
