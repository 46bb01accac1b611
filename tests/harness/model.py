"""A model's endpoint that gives the replies it was handed, and records what it was sent."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .environment import scaled

HANG = object()


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class CutOff:
    text: str


def plan(columns=("region", "revenue"), **fields):
    usual = {"steps": ["Add up revenue by region"], "to_draw": [], "to_write": []}
    return json.dumps({"columns": columns, **usual, "verdict": "answerable"} | fields)


def script(body, before=""):
    """A reply that loads the tables as the prompt says, and then does `body`."""

    def reply(request):
        prompt = next(turn for turn in request["messages"] if turn["role"] == "user")["content"]
        loading = "\n".join(re.findall(r"^df\d* = pd\.read_parquet.*", prompt, re.M))
        return f"```python\n{before}import pandas as pd\n{loading}\n{body}\n```"

    return reply


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        self.will_say()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def will_say(self, *replies):
        self.replies, self.requests, self.bodies, self.headers = list(replies), [], [], []

    @property
    def heard(self):
        """Every byte that was sent."""
        return "\n".join(self.bodies)

    def last_turn(self, index):
        return self.requests[index]["messages"][-1]["content"]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        model.bodies.append(body)
        model.requests.append(request := json.loads(body))
        model.headers.append(self.headers)
        reply = model.replies.pop(0) if model.replies else Raw(418, "no reply was scripted")
        if reply is HANG:
            model.closing.wait(scaled(60))
            return
        reply = reply(request) if callable(reply) else reply
        with suppress(ConnectionError):
            self.send(reply if isinstance(reply, Raw) else Raw(200, self.wrapped(reply)))

    def wrapped(self, reply):
        is_cut = isinstance(reply, CutOff)
        text = reply.text if is_cut else reply
        if self.path == "/v1/messages":
            return {
                "content": [{"type": "thinking", "thinking": "…"}, {"type": "text", "text": text}],
                "stop_reason": "max_tokens" if is_cut else "end_turn",
                "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10},
            }
        assert self.path == "/v1/chat/completions"
        message = text if isinstance(text, dict) else {"content": text}
        return {
            "choices": [{"message": message, "finish_reason": "length" if is_cut else "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10},
        }

    def send(self, raw):
        content = json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in (raw.headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
