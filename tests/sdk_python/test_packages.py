"""Installing packages, with a decision on each."""

import pytest

import fumehood
from fumehood import Decision, Fumehood
from harness.environment import NO_POOL
from packages.samples import wheel


def test_each_way_of_installing_asks_the_callback(start_server, machine):
    for name in ("alpha", "beta", "gamma"):
        file_name, content = wheel(name)
        (machine.home / file_name).write_bytes(content)
    rules = {"mode": "approval", "pip": {"wheel_dir": machine.home}}
    server = start_server(NO_POOL | {"profiles": {"standard": {"packages": rules}}})
    asked = []

    def review(approval):
        asked.extend(approval.subject.packages["pip"])
        return approval.subject.packages["reason"] == "needed" or Decision.deny("Say why.")

    with Fumehood(server.url, server.key, on_approval=review) as hood:
        with hood.session(packages={"pip": ["alpha"], "reason": "needed"}) as session:
            with pytest.raises(fumehood.ApprovalDeniedError, match="Say why"):
                session.install("gamma")
            assert "beta" in [each.name for each in session.install("beta", reason="needed")]
            assert {each.name for each in session.packages()} == {"alpha", "beta"}
            assert session.run("import alpha, beta; beta.VERSION").value == "1.0"
        result = hood.run("import gamma", packages={"pip": ["gamma"], "reason": "needed"})

    assert [(each.name, each.version) for each in result.packages] == [("gamma", "1.0")]
    assert (result.ok, asked) == (True, ["alpha", "gamma", "beta", "gamma"])
