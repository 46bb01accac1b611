"""Lock files, for each kind of package."""

import pytest

from .workshop import needs_apt, needs_npm

KINDS = ["python", pytest.param("npm", marks=needs_npm), pytest.param("debian", marks=needs_apt)]


def publish(mirror, kind, name, version, content=""):
    if kind == "python":
        mirror.add_wheel(name, version, f"# {content}")
    elif kind == "npm":
        mirror.add_npm(name, version, f"// {content}")
    else:
        mirror.add_deb(name, version, {f"usr/share/{name}": content})


@pytest.mark.parametrize("kind", KINDS)
def test_a_lock_holds_until_it_is_upgraded(workshop, mirror, kind):
    name = f"held{kind}"
    lock, section = workshop.lock(name, kind), getattr(mirror, kind)
    publish(mirror, kind, name, "1.0.0")
    definition = workshop.define(name, **{kind: section(name)})
    assert f"{lock}` is missing" in workshop.fail("build", definition, "--locked")

    workshop.succeed("build", definition)
    first = lock.read_text()
    assert "sha256:" in first or "sha512-" in first
    assert not any(word in first for word in ("127.0.0.1", "hunter2", str(workshop.home)))

    publish(mirror, kind, name, "2.0.0")
    assert "is up to date" in workshop.succeed("build", definition)
    workshop.succeed("remove", name)
    workshop.succeed("build", definition, "--locked")
    assert workshop.listed()[name]["packages"][kind] == {name: "1.0.0"}

    stale = workshop.define(name, **{kind: section(name, "another")})
    assert f"{lock}` is stale" in workshop.fail("build", stale, "--locked")
    assert lock.read_text() == first

    workshop.build(name, "--upgrade", **{kind: section(name)})
    assert workshop.listed()[name]["packages"][kind] == {name: "2.0.0"}
    assert "2.0.0" in lock.read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_a_locked_build_works_offline_and_refuses_a_changed_file(workshop, mirror, kind):
    name = f"offline{kind}"
    publish(mirror, kind, name, "1.0.0")
    definition = workshop.define(name, **{kind: getattr(mirror, kind)(name)})
    workshop.succeed("build", definition)

    def offline(attempt):
        workshop.succeed("remove", name)
        empty_cache = workshop.home / f"npm-cache-{attempt}"
        return {"FUMEHOOD_WHEEL_DIR": str(mirror.files), "npm_config_cache": str(empty_cache)}

    mirror.requests.clear()
    workshop.succeed("build", definition, "--locked", env=offline(1))
    assert workshop.listed()[name]["packages"][kind] == {name: "1.0.0"}
    assert mirror.requests == []

    publish(mirror, kind, name, "1.0.0", "changed")
    error = workshop.fail("build", definition, env=offline(2))
    assert ("enotcached" if kind == "npm" else "hash") in error.lower()
    assert name not in workshop.listed()


def test_adding_a_package_keeps_the_other_pins(workshop, mirror):
    def build(*packages):
        workshop.build("growing", python={"packages": packages, "mirror": "mirror/files"})
        return workshop.listed()["growing"]["packages"]["python"]

    mirror.add_wheel("old", "1.0")
    assert build("old") == {"old": "1.0"}
    mirror.add_wheel("old", "2.0")
    mirror.add_wheel("new", "3.0")
    assert build("old", "new") == {"old": "1.0", "new": "3.0"}
