"""One session, as the client that made it sees it."""

from contextlib import ExitStack, contextmanager

from .client import expect
from .waiting import wait_until


class Session:
    """`request` returns any reply; the other helpers assert that theirs was accepted."""

    def __init__(self, client, **fields):
        self.client = client
        self.created = expect(client.post("/v1/sessions", json=fields), 201)
        self.id = self.created["id"]
        self.path = f"/v1/sessions/{self.id}"

    def request(self, method, route="", **options):
        return self.client.request(method, self.path + route, **options)

    def stream(self, method, route, **options):
        return self.client.stream(method, self.path + route, **options)

    def fetch(self, route="", **query):
        return self.client.fetch(self.path + route, **query)

    def try_post(self, route, **body):
        return self.request("POST", route, json=body or None)

    def post(self, route, **body):
        response = self.try_post(route, **body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def run(self, code, **fields):
        return self.post("/runs", code=code, **fields)

    def ok(self, code, **fields):
        result = self.run(code, **fields)
        assert result["status"] == "success", str(result)
        return result

    def value(self, code, **fields):
        return self.ok(code, **fields)["value"]

    def command(self, command, **fields):
        return self.post("/processes", command=command, **fields)

    def shell(self, command, **fields):
        """The output of a command that succeeds."""
        process = self.command(command, **fields)
        assert process["status"] == "success", process
        return process["stdout"]

    def ended(self, process):
        route = f"/processes/{process['id']}"
        wait_until(lambda: self.request("GET", route).status_code != 202, f"{process} ends")
        return self.fetch(route)

    def try_read(self, path):
        return self.request("GET", "/workspace/content", params={"path": path})

    def read(self, path):
        response = self.try_read(path)
        assert response.status_code == 200, response.text
        return response.content

    def try_write(self, path, content):
        return self.request("PUT", "/workspace/content", params={"path": path}, content=content)

    def write(self, path, content):
        return expect(self.try_write(path, content), 200)

    def try_remove(self, path):
        return self.request("DELETE", "/workspace", params={"path": path})

    def paths(self, path="", **query):
        return [entry["path"] for entry in self.fetch("/workspace", path=path, **query)["items"]]

    def delete(self):
        response = self.request("DELETE")
        assert response.status_code == 204, response.text


@contextmanager
def session_maker(client, profile):
    """Gives `create(profile=profile, **fields)`. Its sessions are deleted at the end."""
    with ExitStack() as stack:

        def create(profile=profile, **fields):
            session = Session(client, profile=profile, **fields)
            stack.callback(session.request, "DELETE")
            return session

        yield create
