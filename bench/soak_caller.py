"""One caller in the soak: it makes runs, and checks that it gets its own results and no other."""

import http.client
import json
import random
import re
import secrets
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .client import Client
from .soak_jobs import KINDS, SESSION_MEMORY_MIB, Job

SERVER_ERROR = "5xx"
WRONG_CALLER = "wrong caller"
WRONG_RESULT = "wrong result"

_RUNS_PER_SESSION = 25
_MARKER = re.compile(rb"soak-[0-9a-f]{16}")


@dataclass(frozen=True)
class Identity:
    key: str
    tenant: str
    user: str


@dataclass
class Tally:
    runs: Counter[str] = field(default_factory=Counter)
    requests: int = 0
    sessions: int = 0
    refused_strangers: int = 0
    # Each a category and a description.
    faults: list[tuple[str, str]] = field(default_factory=list)


class FaultError(Exception):
    """Its arguments are a category and a description."""


def _new_marker() -> str:
    return f"soak-{secrets.token_hex(8)}"


class Caller:
    """For one thread."""

    def __init__(self, port: int, own: Identity, strangers: list[Identity]) -> None:
        self.tally = Tally()
        self._own = own
        self._strangers = strangers
        self._clients = {each: Client(port, each.key) for each in (own, *strangers)}
        self._random = random.Random(f"{own.tenant}/{own.user}")
        self._session: str | None = None
        self._session_marker = ""
        self._session_runs = 0
        # The only markers that a reply may hold.
        self._markers: set[str] = set()

    def run(self, kind: str, in_session: bool) -> None:
        marker = _new_marker()
        self._markers = {marker}
        try:
            self._run(KINDS[kind].make(marker, in_session), marker, in_session, kind)
        except (FaultError, OSError, http.client.HTTPException) as error:
            self._note(error, f"{kind} in a session" if in_session else kind)
            self.rest()
        self.tally.runs[kind] += 1
        if self._session_runs >= _RUNS_PER_SESSION:
            self.rest()

    def rest(self) -> None:
        """Ends its session and its connections."""
        session, self._session, self._session_runs = self._session, None, 0
        try:
            if session:
                self._request("DELETE", f"/v1/sessions/{session}", expected=(204,))
        except (FaultError, OSError, http.client.HTTPException) as error:
            self._note(error, "ending a session")
        for client in self._clients.values():
            client.close()

    def _note(self, error: Exception, task: str) -> None:
        is_known = isinstance(error, FaultError)
        category, description = error.args if is_known else (WRONG_RESULT, repr(error))
        self.tally.faults.append((category, f"{task}: {description}"))

    def _run(self, job: Job, marker: str, in_session: bool, kind: str) -> None:
        body = {"code": job.code, **job.request}
        expected = {"status": "success", "limit": None, "truncated": [], **job.expected}
        path = "/v1/runs"
        if in_session:
            path = f"/v1/sessions/{self._open_session()}/runs"
            # Also after a rollback, the interpreter must be this session's.
            body["code"] = f"assert owner == {self._session_marker!r}, owner\n{job.code}"
            expected["session_id"] = self._session
            self._markers.add(self._session_marker)
            self._session_runs += 1
        elif KINDS[kind].hits_limit:
            body["profile"] = "small"
        if job.upload:
            body["input_files"] = [self._upload(job.upload)]

        result = self._submit(path, body)
        _check_result(result, expected, marker)
        private = [f"/v1/runs/{result['id']}", *self._check_files(result, job)]
        if self._random.random() < 0.05:
            self._check_hidden(private + [f"/v1/sessions/{self._session}"] * in_session)

    def _open_session(self) -> str:
        if self._session is None:
            self._session_marker = _new_marker()
            startup = {"language": "python", "code": f"owner = {self._session_marker!r}"}
            body = {"profile": "small", "memory_mib": SESSION_MEMORY_MIB, "startup": startup}
            self._markers.add(self._session_marker)
            self._session = json.loads(self._request("POST", "/v1/sessions", body, (201,)))["id"]
            self.tally.sessions += 1
        return self._session

    def _upload(self, content: str) -> str:
        form = (
            '--edge\r\nContent-Disposition: form-data; name="file"; filename="in.txt"\r\n\r\n'
            f"{content}\r\n--edge--\r\n"
        )
        return str(json.loads(self._request("POST", "/v1/files", form.encode(), (201,)))["id"])

    def _submit(self, path: str, body: dict[str, object]) -> dict[str, Any]:
        """A result can come in three ways, and each is a chance to deliver the wrong one."""
        way = self._random.random()
        if way < 0.1:
            events = self._request("POST", path, body | {"stream": True})
            last = re.search(rb"^event: ?(result|error)\n(?:id:.*\n)?data:(.*)", events, re.M)
            if last is None or last[1] == b"error":
                category = SERVER_ERROR if last else WRONG_RESULT
                raise FaultError(category, f"the stream ended with {events[-500:]!r}")
            reply = last[2]
        elif way < 0.2:
            accepted = self._request("POST", path, body | {"background": True}, (200, 202))
            reply = self._request("GET", f"/v1/runs/{json.loads(accepted)['id']}?wait_seconds=60")
        else:
            reply = self._request("POST", path, body)
        result: dict[str, Any] = json.loads(reply)
        return result

    def _check_files(self, result: dict[str, Any], job: Job) -> list[str]:
        """Returns the paths of their contents."""
        paths = [f"/v1/files/{artifact['id']}/content" for artifact in result["artifacts"]]
        contents = [self._request("GET", path) for path in paths]
        if job.draws_chart:
            is_right = [content[:4] for content in contents] == [b"\x89PNG"]
        else:
            is_right = contents == ([job.artifact.encode()] if job.artifact else [])
        if not is_right:
            raise FaultError(WRONG_RESULT, f"the files are {contents!r:.300}")
        return paths

    def _check_hidden(self, paths: list[str]) -> None:
        for path in paths:
            for stranger in self._strangers:
                self._request("GET", path, expected=(404,), asker=stranger)
                self.tally.refused_strangers += 1
            # Otherwise the 404s would prove nothing.
            self._request("GET", path)

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | dict[str, object] = b"",
        expected: tuple[int, ...] = (200,),
        asker: Identity | None = None,
    ) -> bytes:
        """A body of bytes is a form."""
        asker = asker or self._own
        media_type = "multipart/form-data; boundary=edge"
        if isinstance(body, dict):
            body, media_type = json.dumps(body).encode(), "application/json"
        target = f"{path}{'&' if '?' in path else '?'}user={asker.user}"
        self.tally.requests += 1
        status, reply = self._clients[asker].request(method, target, body, media_type)
        found = {marker.decode() for marker in set(_MARKER.findall(reply))}
        if status >= 500:
            category = SERVER_ERROR
        elif found - self._markers or (asker != self._own and (found or status < 400)):
            category = WRONG_CALLER
        elif status not in expected:
            category = WRONG_RESULT
        else:
            return reply
        raise FaultError(category, f"{method} {target} answered {status}: {reply[:500]!r}")


def _check_result(result: dict[str, Any], expected: dict[str, object], marker: str) -> None:
    found = result | {"error.message": (result["error"] or {}).get("message")}
    line, stdout = f"{marker}\n", result["stdout"]
    if expected["truncated"]:
        has_printed = stdout.startswith(line) and stdout.endswith(line)
    else:
        # On a busy machine, a short time limit can pass before the first line.
        has_printed = stdout == line or (
            expected["status"] == "timeout" and line.startswith(stdout)
        )
    if not has_printed or any(found.get(name) != value for name, value in expected.items()):
        shown = result | {"stdout": stdout[:100], "limits": "…"}
        raise FaultError(WRONG_RESULT, f"expected {expected}, got {shown!r:.1500}")
