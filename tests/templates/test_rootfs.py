"""A root filesystem, made here from copies of this Python and what it needs."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from .mirrors import tar_of, write_files
from .workshop import needs_apt, shell, value

SERIES = sysconfig.get_python_version()
UNNEEDED = ("test", "site-packages", "idlelib", "config-*", "*.opt-*", "ensurepip", "lib2to3")


def make_root(root):
    library = root / f"usr/lib/python{SERIES}"
    ignore = shutil.ignore_patterns(*UNNEEDED, "sitecustomize.*")
    shutil.copytree(sysconfig.get_path("stdlib"), library, symlinks=True, ignore=ignore)
    programs = {f"python{SERIES}": sys._base_executable, "bash": shutil.which("bash")}
    (root / "usr/bin").mkdir()
    for name, program in programs.items():
        shutil.copy(program, root / "usr/bin" / name)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to("usr/bin" if name == "bin" else "usr/lib")
    (root / "usr/bin/python3").symlink_to(f"/usr/bin/python{SERIES}")
    users = [*programs.values(), *library.glob("lib-dynload/_ctypes.*")]
    for needed in set(
        re.findall(r"(/\S+) \(", subprocess.getoutput(f"ldd {' '.join(map(str, users))}"))
    ):
        shutil.copy(needed, root / "usr/lib" / Path(needed).name)
    write_files(
        root,
        {
            "usr/share/mark": "own root",
            "opt/tool/mark": "in opt",
            "etc/public.conf": "public",
            "etc/shadow": "private",
            "etc/passwd": "root:x:0:0::/root:/bin/sh",
            "root/notes": "private",
        },
    )
    (root / "etc/shadow").chmod(0o640)


@pytest.fixture(scope="module")
def rooted(workshop, mirror, server):
    make_root(workshop.home / "root")
    mirror.add_wheel("inroot", "1.0")
    fields = {"rootfs": "root", "python": {"packages": ["inroot"], "mirror": mirror.files}}
    if shutil.which("apt-get"):
        mirror.add_deb("onroot", "1.0", {"lib/onroot": "from a package"})
        fields["debian"] = mirror.debian("onroot")
    workshop.build("rooted", **fields)
    return fields


def test_the_root_replaces_the_hosts_programs_and_supplies_python(server, rooted):
    code = """
import os, sys, inroot
[sorted(os.listdir('/usr/bin')), sys.base_prefix, open('/usr/share/mark').read(), inroot.version]
"""
    programs = ["bash", "python3", f"python{SERIES}"]
    assert value(server, "rooted", code) == [programs, "/usr", "own root", "1.0"]
    assert (
        shell(server, "rooted", "echo $(</opt/tool/mark) $(</etc/public.conf)") == "in opt public"
    )


def test_homes_and_private_settings_stay_out(workshop, server, rooted):
    [build] = workshop.builds("rooted")
    assert not (build / "system/etc/shadow").exists()
    assert not (build / "system/root").exists()
    assert shell(server, "rooted", "echo $(</etc/passwd)").startswith("user:")


@needs_apt
def test_debian_packages_are_unpacked_into_it(server, rooted):
    assert shell(server, "rooted", "echo $(</usr/lib/onroot)") == "from a package"


def test_the_lock_is_of_the_contents_however_they_are_packed(workshop, rooted):
    def build_from_archive():
        subprocess.run(["tar", "-cf", "root.tar", "-C", "root", "."], cwd=workshop.home, check=True)
        definition = workshop.define("rooted", **rooted | {"rootfs": "root.tar"})
        return workshop.invoke("template", "build", definition, "--locked")

    assert "is up to date" in build_from_archive().stdout
    (workshop.home / "root/usr/share/more").touch()
    assert "rooted.rootfs.lock` is stale" in build_from_archive().stderr


def test_it_is_imported_on_a_host_without_python(workshop, server, rooted):
    workshop.succeed("export", "rooted", "rooted.tar")
    without = {"PATH": "", "FUMEHOOD_PYTHON": ""}
    workshop.succeed("import", "rooted.tar", "--name", "rooted-copy", env=without)
    assert value(server, "rooted-copy", "open('/usr/share/mark').read()") == "own root"


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ([("wrapper/usr/a", "")], "no `usr` folder"),
        ([("usr/a", "")], "no `python3`"),
        ([("usr/bin/python3", "")], "no dynamic loader"),
        ([("usr/../../a", "")], "leads outside"),
    ],
)
def test_a_root_that_cannot_work_is_refused(workshop, members, complaint):
    (workshop.home / "bad.tar.gz").write_bytes(tar_of(members, "w:gz"))
    assert complaint in workshop.fail("build", workshop.define("bad", rootfs="bad.tar.gz"))


def test_a_root_that_holds_the_cache_is_refused(workshop):
    cache = {"FUMEHOOD_CACHE_DIR": str(workshop.home / "outer/opt/cache")}
    definition = workshop.define("bad", rootfs="outer")
    assert "holds `cache_dir`" in workshop.fail("build", definition, env=cache)
