"""A fork that skips a step of its confinement gets no code."""

import pytest

from harness import assert_problem, cgroups

# Preloaded, so that it runs in the fork server.
CARELESS = """
import os
from fumehood_guest import confine

step, enter = os.environ["SKIP"], confine.enter_sandbox

def enter_carelessly(cgroups, namespaces, landlock, seccomp):
    kept = [n for n in namespaces if not os.readlink(f"/proc/self/fd/{n}").startswith(step)]
    if step == "seccomp":
        confine.apply = lambda _: None
    enter(cgroups[:-1] if step == "cgroup" else cgroups, kept, landlock, seccomp)

confine.enter_sandbox = enter_carelessly
"""


@pytest.fixture(scope="module")
def run_skipping(workshop, mirror, server):
    mirror.add_wheel("careless", "1.0", CARELESS)

    def run(step):
        name, python = f"skips-{step}", mirror.python("careless")
        workshop.build(name, python=python, preload=["careless"], env={"SKIP": step})
        return server.client.post(
            "/v1/runs", json={"code": "import careless; print('ran')", "template": name}
        )

    return run


def test_a_fork_that_skips_nothing_runs(run_skipping):
    assert run_skipping("nothing").json()["stdout"] == "ran\n"


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("seccomp", "Seccomp_filters"),
        ("net", "net namespace"),
        ("uts", "uts namespace"),
        ("cgroup", "cgroup"),
    ],
)
def test_the_supervisor_refuses_it(run_skipping, server, step, reason):
    if step == "cgroup" and not cgroups.can_create():
        pytest.skip("this user cannot create cgroups")
    refusal = run_skipping(step)
    assert_problem(refusal, 500, "not confined")
    assert reason in refusal.text
