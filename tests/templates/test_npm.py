"""A template's npm packages, in JavaScript runs."""

import pytest

from .workshop import needs_npm, shell, value

pytestmark = needs_npm


@pytest.fixture(scope="module")
def scripts(workshop, mirror, server):
    """Returns the file that an install script would have made."""
    canary = workshop.home / "npm-script-ran"
    mirror.add_npm("inner", "1.0.0", "module.exports = 20")
    mirror.add_npm(
        "classic",
        "1.0.0",
        "exports.answer = require('inner') + 1",
        dependencies={"inner": "^1"},
        scripts={"postinstall": f"touch {canary}"},
    )
    mirror.add_npm("@scope/modern", "1.0.0", "export const answer = 42", type="module")
    mirror.add_npm(
        "tool", "1.0.0", "#!/usr/bin/env node\nconsole.log('ran')", bin={"tool": "index.js"}
    )
    workshop.build("scripts", npm=mirror.npm("classic", "@scope/modern@^1", "tool"))
    return canary


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("require('classic').answer", 21),
        ("import { answer } from 'classic'; answer", 21),
        ("import { answer } from '@scope/modern'; answer", 42),
        ("(await import('@scope/modern')).answer", 42),
    ],
)
def test_packages_can_be_required_and_imported(server, scripts, code, expected):
    assert value(server, "scripts", code, language="javascript") == expected


def test_commands_and_other_node_processes_find_them(server, scripts):
    command = "tool; cd /tmp; node -p \"require('inner')\""
    assert shell(server, "scripts", command) == "ran\n20"


def test_install_scripts_do_not_run(scripts):
    assert not scripts.exists()


def test_a_sandbox_cannot_learn_where_they_came_from(server, mirror, scripts):
    assert shell(server, "scripts", f"grep -rlF {mirror.host} /opt/template || true") == ""


def test_they_survive_an_export(workshop, server, scripts):
    workshop.succeed("export", "scripts", "scripts.tar")
    workshop.succeed("import", "scripts.tar", "--name", "scripts-copy")
    assert shell(server, "scripts-copy", "tool") == "ran"
