"""Scores the analyst on DABench, beside a single prompt to the same model with the same schema.

FUMEHOOD_MODEL_NAME=… FUMEHOOD_MODEL_URL=… python -m bench.dabench DATA_FOLDER
"""

import argparse
import json
import os
import re
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from .client import Client
from .dabench_questions import Question, read_questions
from .errors import BenchError
from .report import table
from .server import Server, serve
from .template import Template

_ARMS = ("single_prompt", "loop")
_MODEL_SECONDS = 1800
_SINGLE_PROMPT = """{schema}

Question: {question}

Write one Python script that answers the question and prints the answer. Load the data exactly \
as below. Reply with only the script:
```python
import pandas as pd

df = pd.read_csv("input/table.csv")
...
print(...)
```"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with questions.jsonl and tables/")
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--level", default="easy", choices=["easy", "medium", "hard"])
    parser.add_argument("--skip", type=int, default=0, help="start after this many questions")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--parallel", type=int, default=1, help="questions under way at once")
    parser.add_argument("--log", type=Path, help="a JSON Lines file for every prompt and reply")
    options = parser.parse_args()
    if not os.environ.get("FUMEHOOD_MODEL_NAME"):
        raise BenchError("set FUMEHOOD_MODEL_NAME and FUMEHOOD_MODEL_URL")
    questions = read_questions(options.data, options.level)[options.skip :][: options.count]

    records = []
    with serve(options.binary, Template.build(options.binary)) as server:
        for record in _ask_all(server, questions, options.parallel):
            records.append(record)
            print(record["id"], *(f"{arm}: {record[arm]['is_right']}" for arm in _ARMS), flush=True)
            if options.log:
                with options.log.open("a") as log:
                    print(json.dumps(record, ensure_ascii=False), file=log)
    rows = [
        [arm, *(sum(record[arm][key] for record in records) for key in ("is_right", "tokens"))]
        for arm in _ARMS
    ]
    print(f"\n{os.environ['FUMEHOOD_MODEL_NAME']}, {len(records)} {options.level} questions\n")
    print(table(["Method", "Right", "Tokens"], rows))


def _ask_all(server: Server, questions: list[Question], parallel: int) -> Iterator[dict[str, Any]]:
    def ask(question: Question) -> dict[str, Any]:
        with closing(server.connect()) as client:
            upload = client.upload(question.table)
            loop = _analyse(client, question, upload)
        # The model may be slower than the server's patience with an idle connection.
        single = _prompt_once(server, question, upload, loop["transcript"][0]["request"])
        for arm in (loop, single):
            arm["is_right"] = question.is_answered_by(arm["answer"])
        return {"id": question.id, "loop": loop, "single_prompt": single}

    with ThreadPoolExecutor(parallel) as pool:
        yield from pool.map(ask, questions)


def _analyse(client: Client, question: Question, upload: str) -> dict[str, Any]:
    body = {"question": question.text, "files": [upload], "background": True}
    path = f"/v1/analyses/{_call(client, 'POST', '/v1/analyses', json.dumps(body).encode())['id']}"
    while (analysis := _call(client, "GET", f"{path}?wait_seconds=60"))["status"] == "running":
        time.sleep(0.1)
    # Nobody is there to approve a package.
    analysis = _call(client, "POST", f"{path}/cancel")
    transcript = _call(client, "GET", f"{path}/transcript")["items"]
    if not transcript or (analysis["error"] or {}).get("name") == "ModelError":
        raise BenchError(f"question {question.id} could not be asked: {analysis['error']}")
    return {
        "answer": analysis["answer"] or "",
        "tokens": sum(analysis["tokens"].values()),
        "summary": analysis["summary"],
        "transcript": transcript,
    }


def _prompt_once(
    server: Server, question: Question, upload: str, first_request: dict[str, Any]
) -> dict[str, Any]:
    """Repeats the loop's first request, with its schema and settings, and another task."""
    *system, turn = first_request["messages"]
    schema = turn["content"].partition("\n\nQuestion: ")[0]
    prompt = _SINGLE_PROMPT.format(schema=schema, question=question.text)
    prompt = prompt.replace("input/table.csv", f"input/{question.table.name}")
    request = {
        key: value
        for key, value in first_request.items()
        if key not in ("response_format", "output_config")
    }
    text, tokens = _complete(request | {"messages": [*system, {"role": "user", "content": prompt}]})
    fenced = re.search(r"```\w*\n(.*?)(```|\Z)", text.rpartition("</think>")[2], re.DOTALL)
    with closing(server.connect()) as client:
        result = client.run(fenced[1] if fenced else text, input_files=[upload])
    return {"answer": result["stdout"], "tokens": tokens, "reply": text, "error": result["error"]}


def _complete(request: dict[str, Any]) -> tuple[str, int]:
    base, key = os.environ["FUMEHOOD_MODEL_URL"].rstrip("/"), os.environ.get("FUMEHOOD_MODEL_KEY")
    is_anthropic = "system" in request
    ending = "/messages" if is_anthropic else "/chat/completions"
    base = base.removesuffix(ending)
    url = base + ("" if re.search(r"/v\d\w*(/|$)", base) else "/v1") + ending
    headers = {"Content-Type": "application/json", "anthropic-version": "2023-06-01"}
    if key:
        headers |= {"x-api-key": key} if is_anthropic else {"Authorization": f"Bearer {key}"}
    call = urllib.request.Request(url, json.dumps(request).encode(), headers)
    with urllib.request.urlopen(call, timeout=_MODEL_SECONDS) as response:
        reply = json.load(response)
    usage = reply.get("usage", {})
    if is_anthropic:
        text = "".join(block.get("text", "") for block in reply["content"])
        return text, usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
    return reply["choices"][0]["message"]["content"] or "", usage.get("total_tokens", 0)


def _call(client: Client, method: str, path: str, body: bytes = b"") -> Any:
    status, reply = client.request(method, path, body)
    if status not in (200, 202):
        raise BenchError(f"{method} {path} answered {status}: {reply[:500]!r}")
    return json.loads(reply)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"error: {error}")
