"""The message catalogue agrees with itself, and with every place in the source that uses it."""

import re
from collections import defaultdict

import pytest

from harness.environment import CHECKOUT

ENTRY = re.compile(r"^([a-z][\w-]*) =(.*(?:\n .*)*)", re.MULTILINE)
CALL = re.compile(r'\b(?:msg!\(|err!\(\s*\w+,)\s*"([^"]*)"')
TOKEN = re.compile(r"""r#".*?"#|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|::<|\w+|\S""", re.DOTALL)
CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def entries(language):
    found = {}
    for path in (CHECKOUT / "messages" / language).glob("*.ftl"):
        for name, text in ENTRY.findall(path.read_text(encoding="utf-8")):
            assert name not in found, f"{name} is defined twice"
            assert name.startswith(f"{path.stem}-"), f"{name} is in {path.name}"
            found[name] = text
    return found


def variables(text):
    return set(re.findall(r"(?:\{ |\()\$(\w+)", text))


def argument_names(source, start):
    """Of the call whose id ends at `start`: what precedes each `=`, or else each last word."""
    names, depth, is_named = [], 0, False
    for token in (match[0] for match in TOKEN.finditer(source, start)):
        depth += (token in {"(", "[", "{"}) - (token in {")", "]", "}"})
        if depth < 0:
            break
        if depth == 0 and token == ",":
            names.append(None)
            is_named = False
        elif token == "=":
            is_named = True
        elif not is_named:
            names[-1] = token
    return set(names) - {None}


def calls(source):
    return [(call[1], argument_names(source, call.end())) for call in CALL.finditer(source)]


@pytest.fixture(scope="module")
def english():
    return entries("en")


@pytest.fixture(scope="module")
def uses():
    """The file and the arguments of each use of an id, tests aside."""
    found = defaultdict(list)
    for path in [*CHECKOUT.glob("crates/*/src/**/*.rs"), *CHECKOUT.glob("crates/*/templates/*")]:
        if path.stem != "tests" and path.parent.name != "tests":
            source = path.read_text(encoding="utf-8").partition("#[cfg(test)]\nmod tests {")[0]
            for name, arguments in calls(source):
                found[name].append((str(path.relative_to(CHECKOUT)), arguments))
    return found


def test_calls_are_read_as_the_macro_reads_them():
    source = 'f(msg!("a-b", x, y.z, w = g(1, ",", msg!("a-c")),)); err!(Kind, "a-d", v = \')\')'
    assert calls(source) == [("a-b", {"x", "z", "w"}), ("a-c", set()), ("a-d", {"v"})]


def test_every_id_is_in_both_languages_with_the_same_arguments(english):
    chinese = entries("zh-CN")
    assert english
    assert english.keys() ^ chinese.keys() == set()
    assert [name for name in english if variables(english[name]) != variables(chinese[name])] == []
    has_words = re.compile(r"[a-z]+ [a-z]+ [a-z]+").search
    untranslated = [name for name, text in chinese.items() if not CHINESE.search(text)]
    assert [name for name in untranslated if has_words(english[name])] == []


def test_the_source_uses_every_id_and_no_other(english, uses):
    assert uses.keys() - english.keys() == set()
    assert english.keys() - uses.keys() == set()


def test_every_use_gives_the_arguments_that_its_entry_takes(english, uses):
    wrong = [
        (name, path, arguments)
        for name, text in english.items()
        for path, arguments in uses.get(name, [])
        if arguments != variables(text)
    ]
    assert wrong == []
