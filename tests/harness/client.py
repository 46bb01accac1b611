"""The HTTP API as one key, and perhaps one user, sees it."""

import httpx

from .environment import scaled
from .waiting import wait_until

# Loading the roots takes longer than most tests' requests, so every client shares them.
TLS = httpx.create_ssl_context(trust_env=False)


def assert_problem(response, status, cause="", code=None):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert all(problem[key] for key in ("title", "detail", "code"))
    assert cause in problem["detail"]
    assert code in (None, problem["code"])


def expect(response, *statuses):
    assert response.status_code in statuses, response.text
    return response.json()


class Client(httpx.Client):
    """Each helper asserts that its request was accepted."""

    def __init__(self, key=None, user=None):
        super().__init__(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            params={"user": user} if user else {},
            timeout=scaled(90),
            trust_env=False,
            verify=TLS,
        )
        self.key = key

    def fetch(self, path, /, **query):
        return expect(self.get(path, params=query), 200)

    def every(self, path, **query):
        """The items of all pages."""
        page = self.fetch(path, **query)
        items = page["items"]
        while page["next_cursor"]:
            page = self.fetch(path, **query, cursor=page["next_cursor"])
            items += page["items"]
        return items

    def try_run(self, code, headers=None, **fields):
        return self.post("/v1/runs", json={"code": code, **fields}, headers=headers)

    def run(self, code, **fields):
        return expect(self.try_run(code, **fields), 200)

    def submit(self, code, **fields):
        """Starts a run in the background."""
        return expect(self.try_run(code, background=True, **fields), 200, 202)

    def status(self, run):
        return expect(self.get(f"/v1/runs/{run['id']}"), 200, 202)["status"]

    def wait_for_status(self, run, status):
        wait_until(lambda: self.status(run) == status, f"{run['id']} is {status}")

    def result(self, run):
        return self.fetch(f"/v1/runs/{run['id']}", wait_seconds=60)

    def cancel(self, run):
        expect(self.post(f"/v1/runs/{run['id']}/cancel"), 200, 202)
        return self.result(run)

    def try_upload(self, name, content, /, **fields):
        return self.post("/v1/files", files={"file": (name, content)}, data=fields)

    def upload(self, name, content, /, **fields):
        return expect(self.try_upload(name, content, **fields), 201)

    def download(self, file_id, part="content"):
        response = self.get(f"/v1/files/{file_id}/{part}")
        assert response.status_code == 200, response.text
        return response.content

    def audit(self, **filters):
        return self.every("/v1/audit", **filters)

    def audit_of(self, run):
        [entry] = self.audit(run_id=run["id"], action="run")
        return entry
