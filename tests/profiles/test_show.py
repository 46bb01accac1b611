"""`fumehood policy`, and mistakes in a profile."""

import json

import pytest

from harness import assert_problem

TOPICS = [
    "isolation", "files", "limits", "network", "packages", "secrets", "logs", "review", "clean-up"
]  # fmt: skip
BUILT_IN = ["agent", "analyst", "code-node", "code-node-open", "standard", "strict"]


def statements(cli, profile):
    report = json.loads(cli.invoke("policy", "show", profile, "--json").stdout)
    return {topic["name"]: " ".join(topic["statements"]) for topic in report["topics"]}


def test_every_profile_answers_on_every_topic(cli):
    assert [line.split()[0] for line in cli.invoke("policy", "list").stdout.splitlines()] == [
        "PROFILE",
        *BUILT_IN,
    ]
    for profile in BUILT_IN:
        answers = statements(cli, profile)
        assert list(answers) == TOPICS
        assert all(answers.values())
    shown = cli.invoke("policy", "show", "strict").stdout
    assert [line.lower() for line in shown.splitlines() if line.isupper()] == TOPICS
    assert "The kernel refuses to start any process" in shown


def test_the_answers_follow_the_settings_and_hold_no_value(cli):
    (cli.home / "fumehood.toml").write_text(f"""
retention.audit_hours = 48
[profiles.finance]
extends = "analyst"
env.TOKEN = "a-private-value"
limits.timeout_seconds = 45
mounts.ledgers.source = "{cli.home}"
approvals.runs = "always"
""")
    answers = statements(cli, "finance")
    assert "45 s" in answers["limits"]
    assert f"{cli.home}, read-only, as /workspace/ledgers" in answers["files"]
    assert "only to its own /workspace/output" in answers["files"]
    assert "approves every run" in answers["review"]
    assert "kept for 2 days" in answers["logs"]
    assert "TOKEN" in answers["secrets"]
    assert "a-private-value" not in str(answers)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("profiles.a.extends = 'strcit'", '"strcit", which is not a profile'),
        ("profiles.a.kernel.new_proceses = false", "profiles.a.kernel.new_proceses"),
        ("profiles.a.files.writable = 'output'", "sessions.enabled = false"),
        ("profiles.a.code.python.blocked_imports = ['os']", "replaces or extends"),
    ],
)
def test_a_mistake_names_its_cause(cli, settings, cause):
    (cli.home / "fumehood.toml").write_text(settings)
    finished = cli.invoke("policy", "show", "a")
    assert finished.returncode == 2
    assert cause in finished.stderr


def test_the_api_shows_a_key_its_own_profiles(policies):
    limited = policies.connect(policies.create_key("--profile", "strict")["key"])
    assert [report["name"] for report in limited.fetch("/v1/profiles")["items"]] == ["strict"]
    shown = json.loads(policies.invoke("policy", "show", "strict", "--json").stdout)
    assert limited.fetch("/v1/profiles/strict") == shown
    assert_problem(limited.get("/v1/profiles/agent"), 404, "no profile named")
