"""Building, rebuilding and removing templates beneath a running server."""

import fcntl
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import assert_problem, wait_until
from harness.session import Session

from .workshop import Workshop, value

# From the disk, so that it fails if the session's files have gone.
EDITION = "import json; json.load(open('/opt/template/template.json'))['env']['EDITION']"


def test_a_rebuild_reaches_new_runs_while_a_session_keeps_its_build(workshop, server):
    assert_problem(server.client.try_run("1", template="edition"), 400, "no template named")
    workshop.build("edition", env={"EDITION": "first"})
    session = Session(server.client, template="edition")

    workshop.build("edition", env={"EDITION": "second"})

    assert value(server, "edition", EDITION) == "second"
    assert session.value(EDITION) == "first"
    session.post("/reset")
    assert session.value(EDITION) == "first"
    assert len(workshop.builds("edition")) == 2
    session.delete()
    wait_until(lambda: len(workshop.builds("edition")) == 1, "the first build is removed")


def test_a_removed_template_stays_for_its_sessions_only(workshop, server):
    workshop.build("leaving", env={"EDITION": "last"})
    session = Session(server.client, template="leaving")

    assert "will go when" in workshop.succeed("remove", "leaving")

    assert_problem(server.client.try_run("1", template="leaving"), 400, "no template named")
    assert "leaving" not in workshop.listed()
    assert session.value(EDITION) == "last"
    session.delete()
    wait_until(lambda: workshop.builds("leaving") == [], "its files are removed")


def test_no_run_fails_while_its_template_is_rebuilt(workshop, server):
    workshop.build("churning", env={"EDITION": "0"})

    def rebuild():
        for edition in "1234":
            workshop.build("churning", env={"EDITION": edition})

    seen = []
    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(rebuild)
        while not rebuilding.done():
            seen.append(value(server, "churning", EDITION))
        rebuilding.result()
    assert seen == sorted(seen)
    assert value(server, "churning", EDITION) == "4"


def test_a_failed_rebuild_leaves_the_earlier_build(workshop, server):
    workshop.build("steady", env={"EDITION": "good"})
    workshop.fail("build", workshop.define("steady", preload=["absent"]))
    assert value(server, "steady", EDITION) == "good"


def test_a_template_whose_python_is_gone_says_so_and_is_rebuilt(workshop, server):
    workshop.build("orphan")
    [manifest] = (build / "template.json" for build in workshop.builds("orphan"))
    fields = json.loads(manifest.read_text())
    fields["interpreter"]["executable"] = "/nonexistent/python3"
    manifest.write_text(json.dumps(fields))

    assert "left out orphan" in workshop.succeed("list")
    assert_problem(server.client.try_run("1", template="orphan"), 503, "is gone")
    wait_until(lambda: "orphan" in workshop.listed(), "the server has rebuilt it")
    assert value(server, "orphan", "1 + 1") == 2


def test_an_unknown_template_cannot_be_removed(workshop):
    for name in ("absent", "../builds"):
        assert "no template named" in workshop.fail("remove", name)


def test_the_default_template_is_not_removed_while_it_is_in_use(workshop, server):
    assert "in use" in workshop.fail("remove", "default")


def test_other_versions_default_builds_are_removed_unless_in_use(built_template):
    with closing(Workshop().borrow_default()) as workshop:
        unused, used = (workshop.cache / f"templates/default-{digit * 16}" for digit in "01")
        (unused / "venv").mkdir(parents=True)
        used.mkdir()
        lease = os.open(used, os.O_RDONLY)
        fcntl.flock(lease, fcntl.LOCK_SH)

        workshop.succeed("build")

        os.close(lease)
        assert (unused.exists(), used.exists()) == (False, True)
        assert "default" in workshop.listed()
