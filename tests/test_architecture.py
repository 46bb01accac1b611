"""The rules of the source's structure, and that each is noticed when it is broken."""

import re
import textwrap
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from harness.environment import CHECKOUT

CRATES = CHECKOUT / "crates"
NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
TOKEN = re.compile(r"'?\w+|::|->|\S")


def tokenize(path):
    return TOKEN.findall(NOT_CODE.sub(" ", path.read_text()))


def read_path(tokens, at, prefix=()):
    """The end of a path or a tree of them, and each path in it with the name that it binds."""
    path = list(prefix)
    while tokens[at] != "{":
        if tokens[at] != "self" or not path:
            path.append(tokens[at])
        at += 1
        if tokens[at] == "as":
            return at + 2, [(path, tokens[at + 1])]
        if tokens[at] != "::":
            return at, [(path, path[-1])]
        at += 1
    found = []
    while tokens[at] != "}" and tokens[at + 1] != "}":
        at, inner = read_path(tokens, at + 1, path)
        found += inner
    return at + (1 if tokens[at] == "}" else 2), found


def implemented_path(tokens, at):
    """The type of the `impl` block that starts there."""
    path, depth = [], 0
    for token in tokens[at + 1 :]:
        depth += (token == "<") - (token == ">")
        if depth or token in (">", "::", "&", "mut", "dyn") or token.startswith("'"):
            continue
        if token in ("{", "where"):
            return path
        path = [] if token == "for" else [*path, token]
    return path


class Source:
    """What one file names, as paths from its crate's root wherever they lead there."""

    def __init__(self, path, root):
        parts = path.relative_to(root).with_suffix("").parts
        self.name = path.relative_to(root).as_posix()
        self.place = [part for part in parts if part != "mod" and parts != ("lib",)]
        self.tokens = tokenize(path)
        self.paths, self.imports, self.implemented = [], {}, []
        tokens, at, depth, inline = ["}", *self.tokens, ";"], 1, 0, []
        while at < len(tokens) - 1:
            token, before = tokens[at], tokens[at - 1]
            if before == "use" or (token in ("crate", "super") and tokens[at + 1] == "::"):
                at, found = read_path(tokens, at + (token == "::"))
                for written, name in found:
                    self.paths.append(self.absolute(written, inline))
                    if before == "use":
                        self.imports[name] = self.paths[-1]
                continue
            if token == "impl" and before in ("}", "{", ";", "]", "unsafe"):
                self.implemented.append(self.absolute(implemented_path(tokens, at), inline))
            depth += (token == "{") - (token == "}")
            if token == "{" and tokens[at - 2] == "mod":
                inline.append((before, depth))
            inline = [module for module in inline if module[1] <= depth]
            at += 1
        self.implemented = [self.imports.get(it[0], it[:1]) + it[1:] for it in self.implemented]

    def absolute(self, path, inline):
        if path[0] not in ("self", "super"):
            return path
        here = ["crate", *self.place, *(name for name, _ in inline)]
        steps = path.count("super")
        return here[: len(here) - steps] + [it for it in path if it not in ("self", "super")]


class Crate:
    def __init__(self, folder):
        root = folder / "src"
        self.sources = [Source(path, root) for path in sorted(root.rglob("*.rs"))]
        self.modules = {source.place[0] for source in self.sources if source.place}
        [self.lib] = [source for source in self.sources if not source.place]

    def owner(self, path):
        """The top-level module that defines it, `lib` for the root, or None for another crate."""
        if path[0] != "crate" or len(path) < 2:
            return None
        if path[1] in self.modules:
            return path[1]
        origin = self.lib.imports.get(path[1])
        if origin is None:
            return "lib"
        return origin[0] if origin[0] in self.modules else self.owner(origin)

    def dependencies(self):
        edges = defaultdict(set)
        for source in self.sources:
            module = source.place[0] if source.place else "lib"
            paths = source.paths if source.place else self.used_by_lib()
            edges[module] |= {self.owner(path) for path in paths}
            for path in source.implemented:
                edges[self.owner(path)].add(module)
                edges[module].add(self.owner(path))
        return {module: used - {module, None} for module, used in edges.items() if module}

    def used_by_lib(self):
        """What its own items use: to declare a module or re-export a name is not to use it."""
        code = re.sub(r"\b(use|mod) [^;]*;", "", " ".join(self.lib.tokens))
        names = set(code.split()) & set(self.lib.imports)
        names |= set(re.findall(r"(?<!:: )\b(\w+) ::", code)) & self.modules
        return [["crate", name] for name in names | set(re.findall(r"\bcrate :: (\w+)", code))]

    def cycle(self):
        try:
            TopologicalSorter(self.dependencies()).prepare()
        except CycleError as error:
            return error.args[1][::-1]
        return []

    def users_of_the_jail(self):
        outside = (source for source in self.sources if source.place[:1] != ["backend"])
        return [source.name for source in outside if "fumehood_jail" in source.tokens]

    def modules_naming(self, *words):
        named = (source for source in self.sources if set(words) & set(source.tokens))
        return {source.place[0] for source in named if source.place}

    def files_implementing(self, name):
        return [it.name for it in self.sources if any(p[-1] == name for p in it.implemented)]


@pytest.mark.parametrize("name", ["engine", "service"])
def test_modules_form_no_cycle(name):
    crate = Crate(CRATES / name)
    assert sum(map(len, crate.dependencies().values())) > len(crate.modules)
    assert crate.cycle() == []


def test_the_engine_uses_the_jail_only_in_its_back_ends():
    assert Crate(CRATES / "engine").users_of_the_jail() == []


@pytest.mark.parametrize(("name", "root_type"), [("engine", "Engine"), ("service", "Service")])
def test_a_crates_root_type_is_implemented_in_one_file(name, root_type):
    assert len(Crate(CRATES / name).files_implementing(root_type)) == 1


def test_only_the_cluster_asks_whether_there_are_replicas():
    asking = Crate(CRATES / "service").modules_naming("is_shared", "is_replica", "membership")
    assert asking == {"cluster"}


def test_only_what_takes_admitted_work_hands_the_engine_code():
    assert Crate(CRATES / "service").modules_naming("RunSpec", "CommandSpec") == {
        "execution",
        "packages",
    }


SOUND = {
    "lib.rs": """
        mod backend; mod high; mod low;
        pub use high::{High, inner::Deep as Renamed};
        pub use self::low::Low;
        pub use other_crate::Foreign;
        pub struct Service { high: High }
        impl Service {}
    """,
    "high/mod.rs": "pub mod inner; use crate::{Low, backend::{self}}; pub struct High;",
    "high/inner.rs": "use super::High; pub struct Deep; impl High { fn f(_: impl Fn()) {} }",
    "low.rs": """
        // Not crate::high, or fumehood_jail.
        use crate::Foreign;
        pub struct Low<'a>(&'a str);
        const TEXT: (char, &str, &str) = ('"', "crate::high", r#"" crate::High"#);
        mod tests { use super::*; }
    """,
    "backend/mod.rs": "use fumehood_jail::Jail;",
}


@pytest.fixture
def made_up(tmp_path):
    def make(file="low.rs", addition=""):
        for name, text in SOUND.items():
            path = tmp_path / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text) + (addition if name == file else ""))
        return Crate(tmp_path)

    return make


def test_a_sound_crate_breaks_no_rule(made_up):
    crate = made_up()
    assert (crate.cycle(), crate.users_of_the_jail()) == ([], [])
    assert crate.files_implementing("Service") == ["lib.rs"]
    assert crate.dependencies()["high"] == {"low", "backend"}


@pytest.mark.parametrize(
    ("file", "addition", "members"),
    [
        ("low.rs", "use crate::high::High;", {"high", "low"}),
        ("low.rs", "use crate::{Foreign as F, high::{self, inner::*},};", {"high", "low"}),
        ("low.rs", "fn f(_: crate::High) {}", {"high", "low"}),
        ("low.rs", "use crate::Renamed;", {"high", "low"}),
        ("low.rs", "use super::high;", {"high", "low"}),
        ("low.rs", "mod inner { use super::super::High; }", {"high", "low"}),
        ("high/mod.rs", "impl Low<'_> {}", {"high", "low"}),
        ("high/mod.rs", "impl<'a, F: Fn() -> u8> From<F> for &'a Low<'a> {}", {"high", "low"}),
        ("high/inner.rs", "impl crate::low::Low<'_> {}", {"high", "low"}),
        ("high/inner.rs", "use crate::Service;", {"high", "lib"}),
    ],
)
def test_a_cycle_is_found(made_up, file, addition, members):
    assert set(made_up(file, addition).cycle()) == members


@pytest.mark.parametrize("file", ["lib.rs", "low.rs", "high/inner.rs"])
def test_a_use_of_the_jail_is_found(made_up, file):
    assert made_up(file, "type Own = fumehood_jail::Jail;").users_of_the_jail() == [file]


@pytest.mark.parametrize(
    "addition", ["impl crate::Service {}", "use crate::Service as S; impl S {}"]
)
def test_a_second_impl_is_found(made_up, addition):
    assert made_up("low.rs", addition).files_implementing("Service") == ["lib.rs", "low.rs"]
