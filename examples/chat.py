"""A chat in which a model answers questions about your files by running code in Fumehood.

    pip install openai httpx
    export OPENAI_API_KEY=... FUMEHOOD_API_KEY=...
    python examples/chat.py --model MODEL examples/sales.csv

OPENAI_BASE_URL chooses any OpenAI-compatible endpoint, and FUMEHOOD_URL the Fumehood server.
"""

import argparse
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from openai import OpenAI, OpenAIError

INSTRUCTIONS = (
    "You are a data analyst. Answer by running code, and state only figures that a run produced. "
    "If a run fails, read the error and repair the code. The user receives the files you write."
)
MAX_STEPS = 12


class Sandbox:
    """One conversation's files and variables."""

    def __init__(self, profile: str, out: Path) -> None:
        self.out = out
        self.conversation = f"chat-{uuid.uuid4()}"
        self.where = {"conversation": self.conversation, "profile": profile}
        self.http = httpx.Client(
            base_url=os.environ.get("FUMEHOOD_URL", "http://127.0.0.1:7878"),
            headers={"Authorization": f"Bearer {os.environ['FUMEHOOD_API_KEY']}"},
            # Fumehood limits how long code runs.
            timeout=httpx.Timeout(10, read=None),
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self.http.request(method, path, **options)
        if response.is_error:
            sys.exit(f"Fumehood answered {response.status_code}: {response.text}")
        return response

    def upload(self, path: Path) -> None:
        with path.open("rb") as file:
            form = {"conversation": self.conversation}
            self.request("POST", "/v1/files", files={"file": (path.name, file)}, data=form)

    def tools(self) -> Any:
        """The definitions name the conversation's files, so they are fetched for each question."""
        return self.request("GET", "/v1/tools", params=self.where).json()["tools"]

    def answer(self, call: dict[str, Any]) -> Any:
        """Carries out a tool call, and returns the message for the model."""
        response = self.request("POST", "/v1/tool-calls", params=self.where, json=call)
        while response.status_code == httpx.codes.ACCEPTED:
            run = response.json()
            if approval := run.get("approval_id"):
                print(f"[waiting for: fumehood approval approve {approval}]", flush=True)
            self.request("GET", f"/v1/runs/{run['id']}", params={"wait_seconds": 60})
            again = {"call": call, "run_id": run["id"]}
            response = self.request("POST", "/v1/tool-calls", params=self.where, json=again)
        if run_id := response.headers.get("Fumehood-Run"):
            self.save_files(run_id)
        return response.json()

    def save_files(self, run_id: str) -> None:
        run = self.request("GET", f"/v1/runs/{run_id}").json()
        print(f"[run: {run['status']}]")
        for artifact in run["artifacts"]:
            if artifact["handling"] != "review":
                path = self.out / artifact["path"]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self.request("GET", f"/v1/files/{artifact['id']}/content").content)
                print(f"[saved {path}]")

    def close(self) -> None:
        """Frees the session now, rather than when it expires."""
        sessions = self.request("GET", "/v1/sessions", params={"conversation": self.conversation})
        for session in sessions.json()["items"]:
            self.request("DELETE", f"/v1/sessions/{session['id']}")


def reply(client: OpenAI, model: str, sandbox: Sandbox, messages: list[Any]) -> str:
    """Lets the model call tools until it answers in words."""
    tools = sandbox.tools()
    for _ in range(MAX_STEPS):
        completion = client.chat.completions.create(model=model, messages=messages, tools=tools)
        message = completion.choices[0].message
        messages.append(message.to_dict(exclude_none=True))
        if not message.tool_calls:
            return message.content or ""
        messages += [sandbox.answer(call.to_dict()) for call in message.tool_calls]
    return f"[no answer after {MAX_STEPS} steps]"


def questions() -> Iterator[str]:
    while True:
        try:
            if question := input("> ").strip():
                yield question
        except EOFError:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat about files. Ctrl-D ends the chat.")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--profile", default="standard")
    parser.add_argument("--out", type=Path, default=Path("fumehood-out"), help="for charts")
    options = parser.parse_args()
    if "FUMEHOOD_API_KEY" not in os.environ:
        parser.error("set FUMEHOOD_API_KEY to a key of your Fumehood server")

    client, sandbox = OpenAI(), Sandbox(options.profile, options.out)
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}]
    try:
        for path in options.files:
            sandbox.upload(path)
        for question in questions():
            messages.append({"role": "user", "content": question})
            print(reply(client, options.model, sandbox, messages))
    finally:
        sandbox.close()


if __name__ == "__main__":
    try:
        main()
    except (OSError, OpenAIError, httpx.TransportError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
