"""Separates what a docstring says of a function from what it says of each parameter."""

import re

_GOOGLE_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n|\n)+)", re.MULTILINE)
_GOOGLE_ENTRY = re.compile(r"^([ \t]+)(\w+)(?: \(.*?\))?:(.*\n(?:\1[ \t]+.*\n)*)", re.MULTILINE)
_SPHINX_ENTRY = re.compile(r"^:param (?:[^:\n]* )?(\w+):(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)


def split(docstring: str) -> tuple[str, dict[str, str]]:
    text = docstring + "\n"
    entries = _SPHINX_ENTRY.findall(text)
    for section in _GOOGLE_SECTION.findall(text):
        entries += [(name, about) for _, name, about in _GOOGLE_ENTRY.findall(section)]
    description = _SPHINX_ENTRY.sub("", _GOOGLE_SECTION.sub("", text)).strip()
    return description, {name: " ".join(about.split()) for name, about in entries}
