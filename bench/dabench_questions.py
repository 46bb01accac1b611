"""DABench's questions, and the one rule by which every method's answer is judged."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchError

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?")
# A dump of the table would hold many a right number by chance.
_MAX_ANSWER_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    id: int
    text: str
    table: Path
    expected: dict[str, str]

    def is_answered_by(self, answer: str) -> bool:
        """Each value must be in its `@name[value]` tag or, without such a tag, in the text."""
        answer = answer[:_MAX_ANSWER_CHARACTERS]
        for name, value in self.expected.items():
            tagged = re.findall(rf"@{re.escape(name)}\[(.*?)\]", answer)
            if not _holds(tagged[-1] if tagged else answer, value):
                return False
        return True


def read_questions(folder: Path, level: str) -> list[Question]:
    try:
        lines = (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    except OSError as error:
        raise BenchError(f"cannot read the questions: {error}") from None
    return [
        Question(
            id=record["id"],
            text=f"{record['question']}\n{record['constraints']}\nFormat: {record['format']}",
            table=folder / "tables" / record["file_name"],
            expected=dict(record["answers"]),
        )
        for record in map(json.loads, lines)
        if record["level"] == level
    ]


def _holds(text: str, expected: str) -> bool:
    if not _NUMBER.fullmatch(expected):
        return bool(re.search(rf"(?<!\w){re.escape(expected)}(?!\w)", text, re.IGNORECASE))
    decimals = len(expected.partition(".")[2])
    found = (float(number.replace(",", "")) for number in _NUMBER.findall(text))
    wanted = float(expected.replace(",", ""))
    return any((round(number, decimals) if decimals else number) == wanted for number in found)
