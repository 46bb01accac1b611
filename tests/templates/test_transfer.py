"""Export and import. Each hostile archive aims at a folder that the test has made."""

import json
import tarfile

import pytest

from .mirrors import tar_of
from .workshop import value

HEADER = "fumehood-template.json"


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": str(target)}


@pytest.fixture(scope="module")
def exported(workshop, mirror):
    mirror.add_wheel("carried", "1.0")
    workshop.build("original", python=mirror.python("carried"), env={"KEPT": "yes"})
    workshop.succeed("export", "original", "original.tar")
    return workshop.home / "original.tar"


@pytest.fixture
def forge(workshop, exported):
    """Writes an archive of the template "forged", with a changed header and these members."""

    def write(members=(), platform=None, **manifest):
        with tarfile.open(exported) as archive:
            header = json.load(archive.extractfile(HEADER))
        header["platform"] |= platform or {}
        manifest["interpreter"] = header["manifest"]["interpreter"] | manifest.get(
            "interpreter", {}
        )
        header["manifest"] |= {"name": "forged", **manifest}
        path = workshop.home / "forged.tar.gz"
        path.write_bytes(tar_of([(HEADER, json.dumps(header)), *members, ("end", "")], "w:gz"))
        return path

    return write


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "file").write_text("untouched")
    yield tmp_path
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "untouched"}


def test_an_imported_template_runs_and_replaces_another_only_when_told(workshop, server, exported):
    assert b"hunter2" not in exported.read_bytes()
    assert "--replace" in workshop.fail("import", exported)
    [before] = workshop.builds("original")

    workshop.succeed("import", exported, "--replace")

    assert not before.exists()
    code = "import carried, os; [carried.version, os.environ['KEPT']]"
    assert value(server, "original", code) == ["1.0", "yes"]


ESCAPES = {
    "parent": lambda outside: [(f"template/{'../' * 20}{outside}/new", "x")],
    "absolute": lambda outside: [(f"{outside}/new", "x")],
    "beside": lambda _: [("other", "x")],
    "link": lambda outside: [("template/venv", link(outside))],
    "manifest": lambda outside: [("template/template.json", link(outside / "file"))],
    "system": lambda outside: [("template/system", link(outside))],
    "behind-link": lambda outside: [
        ("template/system/a", link(outside)),
        ("template/system/a/new", "x"),
    ],
    "npm-link": lambda outside: [("template/node_modules/a", link(outside / "file"))],
    "chain": lambda outside: [
        ("template/system/a", link(outside / "file")),
        ("template/node_modules/a", link("../system/a")),
    ],
    "hard-link": lambda _: [
        ("template/a", ""),
        ("template/b", link("template/a", tarfile.LNKTYPE)),
    ],
    "pipe": lambda _: [("template/a", {"type": tarfile.FIFOTYPE})],
    "deep": lambda _: [("template/" + "a/" * 200 + "a", "x")],
    "long-name": lambda _: [("template/" + "a" * 2_000_000, "x")],
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_an_archive_that_reaches_out_is_refused(workshop, forge, outside, escape):
    archive = forge(ESCAPES[escape](outside), system={"kind": "layered"})
    assert "cannot import" in workshop.fail("import", archive)
    assert workshop.builds("forged") == []


def test_an_archive_cannot_choose_what_a_sandbox_sees_of_the_host(workshop, server, forge):
    private = workshop.home / "private"
    (private / "lib").mkdir(parents=True)
    (private / "lib/secret").touch()
    members = [
        ("template/system/usr/leak", link(private / "lib")),
        ("template/system/etc", link(private / "lib")),
        ("template/tool", {"mode": 0o6777}),
    ]
    fields = {"system": {"kind": "layered"}, "interpreter": {"prefix": str(private)}}
    workshop.succeed("import", forge(members, name="nosy", **fields))

    paths = ["/usr/leak/secret", "/etc/secret", f"/opt/host{private}", str(private)]
    assert value(server, "nosy", f"import os; [p for p in {paths} if os.path.exists(p)]") == []
    [build] = workshop.builds("nosy")
    assert (build / "tool").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"platform": {"architecture": "s390x"}}, 'it is for "s390x"'),
        ({"platform": {"libc": {"glibc": [9, 1]}}}, "need glibc 9.1"),
        ({"interpreter": {"version": "3.99.0"}}, "needs CPython 3.99"),
        ({"interpreter": {"version": "3./../x.0"}}, "it is for Python"),
        ({"host_needs": {"release": "debian 1", "packages": []}}, 'are for "debian 1"'),
        ({"name": "../up"}, "cannot name a template"),
        ({"npm_packages": {"../../up": "1.0.0"}}, "cannot name an npm package"),
        ({"name": "default"}, "--name"),
        ({"env": {"PYTHONHOME": "/"}}, "PYTHONHOME"),
        ({"version": 2}, "later version"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_template_that_cannot_work_here_is_refused_with_the_reason(
    workshop, forge, changes, reason
):
    assert reason in workshop.fail("import", forge(**changes))


def test_the_unpacked_size_is_limited(workshop, forge):
    archive = forge([("template/zeros", bytes(2 << 20))])
    assert "limit of 1 MiB" in workshop.fail("import", archive, "--max-size-mib", "1")


def test_a_cut_or_foreign_file_is_refused(workshop, exported):
    whole, broken = exported.read_bytes(), workshop.home / "broken.tar"
    with tarfile.open(exported) as archive:
        members = archive.getmembers()
    for length in (0, 700, members[-1].offset, members[-2].offset_data - 1, len(whole) // 2):
        broken.write_bytes(whole[:length])
        assert "cannot import" in workshop.fail("import", broken, "--name", "broken")
    broken.write_bytes(tar_of([("notes.txt", "hello")]))
    assert "not written by" in workshop.fail("import", broken)


def test_exporting_an_unknown_template_writes_nothing(workshop):
    assert "no template named" in workshop.fail("export", "absent", "absent.tar")
    assert not (workshop.home / "absent.tar").exists()
