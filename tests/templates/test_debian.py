"""Debian packages. An ordinary user builds the template, and the server imports it."""

import os
import shutil
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.environment import CACHE_DIR
from harness.identity import UNPRIVILEGED_UID, Identity

from .workshop import Workshop, needs_apt, shell, value

pytestmark = needs_apt

LIBRARIES = f"lib/{sysconfig.get_config_var('MULTIARCH')}"
HOST_STATE = ["/var/lib/dpkg/status", "/var/lib/apt/lists", "/var/cache/apt", "/etc/ld.so.cache"]
PROGRAM = '#include <stdio.h>\nint hood(void);\nint main(void) { printf("%d\\n", hood()); }'


def compiled(output, source, *flags):
    command = ["cc", "-o", output, "-x", "c", "-", "-x", "none", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return output.read_bytes()


def host_state():
    return [Path(path).exists() and Path(path).stat().st_mtime_ns for path in HOST_STATE]


@pytest.fixture(scope="module")
def layered(workshop, mirror, server):
    identity = Identity(UNPRIVILEGED_UID) if os.geteuid() == 0 else None
    with closing(Workshop(identity)) as user:
        library, canary = workshop.home / "libhood.so.1", user.home / "script-ran"
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
        code = compiled(library, "int hood(void) { return 7; }", *flags)
        mirror.add_deb("libhood1", "1:1.0", {f"{LIBRARIES}/{library.name}": code}, "libc6")
        script = f"#!/bin/sh\ntouch {canary}\n"
        script += "update-alternatives --install /usr/bin/hood hood /usr/bin/hood-7 10\n"
        files = {
            "DEBIAN/postinst": script,
            "usr/bin/hood-7": compiled(workshop.home / "hood", PROGRAM, library),
            "usr/share/hood/data": "data\n",
            "usr/share/fonts/hood/a.ttf": next(
                CACHE_DIR.glob("templates/default-*/venv/lib/*/*/matplotlib/*/*/*/cmr10.ttf")
            ).read_bytes(),
            "etc/hood.conf": "settings\n",
            "etc/hostname": "not-the-sandbox\n",
        }
        mirror.add_deb("hood", "1.0", files, "libhood1, bash")
        section = mirror.debian("hood") | {"links": {"/usr/bin/fume": "/usr/bin/hood-7"}}

        before = host_state()
        user.build("layered", debian=section)
        changed_host = canary.exists() or host_state() != before
        user.succeed("export", "layered", "layered.tar.gz")
        workshop.succeed("import", user.home / "layered.tar.gz")
        yield SimpleNamespace(changed_host=changed_host)


def test_the_build_leaves_the_host_alone(layered):
    assert not layered.changed_host


def test_only_what_the_host_lacks_is_added(workshop, layered):
    added = workshop.listed()["layered"]["packages"]["debian"]
    assert added == {"hood": "1.0", "libhood1": "1:1.0"}


def test_a_program_finds_its_library_under_each_of_its_names(server, layered):
    assert shell(server, "layered", "hood-7; /bin/hood; fume") == "7\n7\n7"


def test_python_finds_the_library(server, layered):
    code = "import ctypes.util; ctypes.CDLL(ctypes.util.find_library('hood')).hood()"
    assert value(server, "layered", code) == 7


def test_data_and_settings_are_in_their_places_but_replace_none_of_ours(server, layered):
    command = "cat /usr/share/hood/data /etc/hood.conf /etc/hostname"
    assert shell(server, "layered", command) == "data\nsettings\nsandbox"


@pytest.mark.skipif(not shutil.which("fc-list"), reason="fontconfig is not installed")
def test_fontconfig_finds_the_font(server, layered):
    assert shell(server, "layered", "fc-list cmr10 file") == "/usr/share/fonts/hood/a.ttf:"


def test_the_hosts_programs_still_work_and_nothing_is_writable(server, layered):
    assert shell(server, "layered", "echo a b | awk '{print $2}'") == "b"
    for folder in ("/usr/bin", "/usr/share/hood", "/opt/host/usr/bin"):
        result = server.run(f"open('{folder}/new', 'w')", template="layered")
        assert "Read-only" in result["error"]["message"]


def test_an_unsigned_mirror_is_refused_unless_trusted(workshop, mirror, layered):
    section = mirror.debian("hood") | {"trusted": False}
    assert "Release" in workshop.fail("build", workshop.define("unsigned", debian=section))
