"""`call_tool` in Python, as models write it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import wait_until
from harness.agent import Agent
from harness.session import Session

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def owner(host, application, tenant_key):
    owner = Agent(host, application, tenant_key["key"])
    owner.register("hang", "hang", risk="read_only")
    return owner


@pytest.fixture(scope="module")
def session(owner):
    return Session(owner.client)


@given(value=JSON)
def test_any_json_value_comes_back_unchanged(session, value):
    assert (
        session.value(f"sent = {value!r}; repr(call_tool('echo', a=sent)['a'] == sent)") == "True"
    )


@pytest.mark.parametrize(
    "code",
    [
        "call_tool('echo', a=1, name='x')",
        "call_tool('echo', {'a': 0, 'name': 'x'}, a=1)",
        "await call_tool('echo', a=1, name='x')",
        "await call_tool('echo', **{'a': 1, 'name': 'x'})",
        "import asyncio\nasync def main(): return await call_tool('echo', a=1, name='x')\n"
        "asyncio.run(main())",
        "import asyncio; await asyncio.to_thread(call_tool, 'echo', a=1, name='x')",
        "from asyncio import gather\n"
        "a, b = await gather(*[call_tool('echo', a=1), call_tool('echo', name='x')]); a | b",
    ],
)
def test_each_way_of_calling_gives_the_value(agent, code):
    assert agent.value(code) == {"a": 1, "name": "x"}


def test_await_still_works_once_the_interpreter_has_optimised_the_loop(session):
    code = "async def get(n): return await call_tool('echo', n=n)\n"
    assert session.value(code + "[(await get(n))['n'] for n in range(20)]") == list(range(20))


def test_numpy_and_pandas_values_are_converted_as_results_are(session):
    session.ok("""
import datetime, numpy as np, pandas as pd
data = dict(n=np.int64(3), row=np.array([0.5, np.nan]), day=datetime.date(2024, 6, 15),
            missing=pd.NA, table=pd.DataFrame({"a": [1]}))
""")
    sent = session.value("call_tool('echo', data)")
    assert sent == session.value("data")
    assert (sent["n"], sent["row"], sent["day"]) == (3, [0.5, None], "2024-06-15")
    long = session.run("call_tool('echo', table=pd.DataFrame({'a': range(1001)}))")
    assert "to_dict('records')" in long["error"]["message"]


@pytest.mark.parametrize(
    ("code", "cause"), [("call_tool(len)", "name"), ("call_tool('echo', 7)", "key=value")]
)
def test_a_wrong_call_says_how_to_write_it(session, code, cause):
    error = session.run(code)["error"]
    assert error["name"] == "TypeError"
    assert cause in error["message"]


def test_threads_each_get_their_own_answer(agent):
    code = """
from concurrent.futures import ThreadPoolExecutor
def work(n):
    display(n)
    return call_tool("echo", n=n)["n"]
list(ThreadPoolExecutor(8).map(work, range(24)))
"""
    result = agent.run(code)
    assert (result["value"], len(result["displays"])) == (list(range(24)), 24)


def test_a_forked_child_is_told_where_to_call(agent):
    code = "import multiprocessing as m; m.get_context('fork').Pool(1).apply(call_tool, ['echo'])"
    error = agent.run(code)["error"]
    assert error["name"] == "ToolError"
    assert "first process" in error["message"]
    assert agent.calls() == []


def test_the_names_are_no_variables_and_survive_a_crash(owner):
    session = Session(owner.client)
    session.ok("kept = call_tool('echo', a=1)")
    assert session.run("import os; os.abort()")["variables"] == "rolled_back"
    assert session.value("call_tool('echo', kept)") == {"a": 1}
    assert [variable["name"] for variable in session.fetch("/variables")["items"]] == ["kept"]


def test_a_call_is_interrupted_like_any_other_wait(owner, session):
    waiting = len(owner.calls("hang"))
    run = session.run("x = 1; call_tool('hang')", background=True)
    wait_until(lambda: len(owner.calls("hang")) > waiting, "the call arrives")
    result = owner.client.cancel(run)
    assert (result["status"], result["variables"]) == ("cancelled", "kept")
    assert session.value("call_tool('echo', x=x)") == {"x": 1}
    [entry] = owner.client.audit(run_id=run["id"], action="tool_call")
    assert entry["status"] == "cancelled"


def test_waiting_for_a_tool_counts_against_the_runs_time(owner):
    assert owner.run("call_tool('hang')", timeout_seconds=0.2)["status"] == "timeout"


def test_a_thread_that_is_still_waiting_does_not_hold_up_its_run(session):
    session.ok("""
import time
from concurrent.futures import ThreadPoolExecutor
future = ThreadPoolExecutor(1).submit(call_tool, "hang")
time.sleep(0.1)
""")
    assert session.value("call_tool('echo', a=1)") == {"a": 1}
    assert session.value("type(future.exception()).__name__") == "ToolError"
