"""What a template's TOML file may say, and what comes of its settings."""

import pytest

from harness import assert_problem
from harness.session import Session

from .workshop import shell, value

NOTES_ITS_START = "import os\nseen = os.environ.get('REGION'), os.getcwd()"


@pytest.fixture(scope="module")
def chosen(workshop, mirror, server):
    mirror.add_wheel("early", "1.0", NOTES_ITS_START, requires=["needed"])
    mirror.add_wheel("needed", "2.0")
    workshop.build(
        "chosen",
        description="For a test",
        python=mirror.python("early"),
        preload=["early"],
        env={"REGION": "north", "LANG": "C"},
        startup={"code": "greeting = 'from the template'", "language": "python"},
    )
    return "chosen"


def test_packages_come_with_their_dependencies_and_commands(server, chosen):
    assert value(server, chosen, "import needed; needed.version") == "2.0"
    assert shell(server, chosen, "early") == "1.0"


def test_an_empty_base_has_nothing_else_and_the_default_is_unchanged(server, chosen):
    assert server.run("import pandas", template=chosen)["error"]["name"] == "ModuleNotFoundError"
    assert server.run("import needed")["error"]["name"] == "ModuleNotFoundError"


def test_a_preloaded_module_is_imported_before_the_code_with_the_variables(server, chosen):
    code = "import sys; loaded = 'early' in sys.modules; import early; [loaded, early.seen[0]]"
    assert value(server, chosen, code) == [True, "north"]


def test_variables_reach_every_process_and_yield_to_a_runs_own(server, chosen):
    assert shell(server, chosen, "echo $REGION $LANG") == "north C"
    code = "import os; os.environ['REGION']"
    assert value(server, chosen, code, env={"REGION": "south"}) == "south"


def test_the_start_up_script_runs_unless_a_session_brings_one(server, chosen):
    plain = Session(server.client, template=chosen)
    own = Session(server.client, template=chosen, startup={"code": "x = 1", "language": "python"})
    assert plain.value("greeting") == "from the template"
    assert own.value("'greeting' in dir()") is False
    plain.delete()
    own.delete()


def test_a_module_that_cannot_be_preloaded_is_imported_by_the_code(workshop, mirror, server):
    starts_a_thread = "import threading, time\n"
    starts_a_thread += "threading.Thread(target=time.sleep, args=[60], daemon=True).start()"
    mirror.add_wheel("busy", "1.0", starts_a_thread)
    workshop.build("busy", python={"packages": ["busy"], "mirror": mirror.files}, preload=["busy"])
    assert value(server, "busy", "import busy; busy.version") == "1.0"
    assert "started a thread" in server.log


def test_the_api_and_the_command_line_list_the_same(workshop, server, chosen):
    listed = workshop.listed()
    assert server.client.fetch("/v1/templates")["items"] == list(listed.values())
    assert listed["default"]["built_in"]
    assert listed[chosen]["packages"]["python"] == {"early": "1.0", "needed": "2.0"}
    assert listed[chosen]["env_names"] == ["LANG", "REGION"]
    assert "For a test" in workshop.succeed("list")


def test_a_key_sees_only_the_templates_of_its_profiles(workshop, server, chosen):
    workshop.build("unchosen")
    narrow = server.connect(server.create_key("--profile", "narrow")["key"])
    assert [info["name"] for info in narrow.fetch("/v1/templates")["items"]] == ["default", chosen]


@pytest.mark.parametrize("name", ["absent", "../named/chosen", "chosen/.", "."])
def test_a_run_in_an_unknown_template_is_refused(server, chosen, name):
    assert_problem(server.client.try_run("1", template=name), 400, "no template named")


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"name": "../up"}, "cannot name a template"),
        ({"name": "default"}, "built-in"),
        ({"base": "other"}, "expected `default` or `empty`"),
        ({"pakages": []}, "unknown field `pakages`"),
        ({"python": {"packages": ["--index-url=x"]}}, "`python.packages` has"),
        ({"python": {"mirror": "ftp://localhost"}}, "`python.mirror` must be"),
        ({"python": {"packages": ["a"], "mirror": "no-folder"}}, "no-folder"),
        ({"python": {"interpreter": "no-python"}}, "no such command"),
        ({"npm": {"packages": ["a@file:.."]}}, "`npm.packages` has"),
        ({"debian": {"packages": ["a-"]}}, "`debian.packages` has"),
        ({"debian": {"trusted": True}}, "need an address"),
        ({"debian": {"packages": ["a"], "links": {"/etc/a": "/b"}}}, "beneath /usr"),
        ({"preload": ["os; print(1)"]}, "`preload` has"),
        ({"preload": ["json", "absent"]}, "no module is named absent"),
        ({"env": {"A=B": "c"}}, "invalid entry"),
        ({"env": {"PYTHONHOME": "/"}}, "cannot set PYTHONHOME"),
        ({"env": {"A": "a" * 40_000}}, "32 KiB"),
        ({"startup": {"code": "true", "timeout_seconds": 0}}, "above 0"),
        ({"rootfs": "no-root.tar"}, "no-root.tar"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_bad_definition_is_refused_with_the_reason(workshop, fields, complaint):
    assert complaint in workshop.fail("build", workshop.define("bad", **fields))
    assert workshop.builds("bad") == []


def test_a_misspelt_package_is_named_but_the_password_is_not(workshop, mirror):
    error = workshop.fail("build", workshop.define("bad", python=mirror.python("erly")))
    assert "erly" in error
    assert "hunter2" not in error
    assert not workshop.lock("bad", "python").exists()
