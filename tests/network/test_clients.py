"""Unmodified clients work over plain HTTP, tunnelled TLS and terminated TLS."""

import pytest

from .sites import WHEEL_NAME
from .world import refusals

SITES = ["http://open.test:$http", "https://open.test:$https", "https://read.test:$https"]
URLS = [f"{site}/v1/hello" for site in SITES]

NODE_CLIENTS = f"""
const viaModule = (url) => new Promise((resolve, reject) => {{
  const request = require(url.split(":")[0]).request(url, {{ method: "POST" }}, (response) =>
    resolve(require("node:stream/consumers").text(response)));
  request.on("error", reject).end("!");
}});
const viaFetch = (url) => fetch(url, {{ method: "POST", body: "!" }}).then((reply) => reply.text());
const all = Promise.all({URLS}.flatMap((url) => [viaFetch(url), viaModule(url)]));
all.then((texts) => console.log(texts.join(" ")));
"""


def assert_took_each_way(world, result):
    ways = {(entry["host"], entry["scheme"]) for entry in world.audited(result)}
    assert ways == {("open.test", "http"), ("open.test", None), ("read.test", "https")}
    assert not result["warnings"]


@pytest.mark.parametrize(
    ("module", "post"),
    [
        ("requests", "requests.post(url, b'!').text"),
        ("httpx", "client.post(url, content=b'!').text"),
        ("urllib.request", "urllib.request.urlopen(url, b'!').read().decode()"),
    ],
)
def test_python_clients(world, module, post):
    setup = "client = httpx.Client()" if module == "httpx" else ""
    code = f"import {module}\n{setup}\n[{post} for url in {URLS}]"
    result = world.run(code, language="python")
    assert result["value"] == ["hello!"] * 3
    assert result["stderr"] == ""
    assert_took_each_way(world, result)


def test_curl(world):
    result = world.run(f"curl -sS --fail -d '!' {' '.join(URLS)}", language="bash")
    assert result["stdout"] == "hello!" * 3
    assert_took_each_way(world, result)


def test_pip(world):
    code = f"""
        from pathlib import Path
        import ensurepip, subprocess, sys
        places = [Path(ensurepip.__file__).parent / "_bundled", Path("/usr/share/python-wheels")]
        pip = next(wheel for place in places for wheel in place.glob("pip-*.whl")) / "pip"
        first, second, third = (site + "/v1/" for site in {SITES})
        subprocess.run(
            [sys.executable, "-S", pip, "download", "greeting", "--dest", "/tmp/wheels", "--quiet",
             "--disable-pip-version-check", "--trusted-host", "open.test:$http",
             "--extra-index-url", first, "--extra-index-url", second, "--index-url", third],
            check=True,
        )
        os.listdir("/tmp/wheels")
    """
    result = world.run(code)
    assert result["value"] == [WHEEL_NAME]
    assert_took_each_way(world, result)


def test_node_in_a_run(world):
    result = world.run(NODE_CLIENTS, language="javascript")
    assert result["stdout"].split() == ["hello!"] * 6
    assert_took_each_way(world, result)


def test_node_in_a_session_and_as_a_command(world, create):
    session, code = create(), world.fill(NODE_CLIENTS)
    assert session.ok(code + "await all", language="javascript")["value"] == ["hello!"] * 6
    printed = session.shell(f"cat > script.js <<'END'\n{code}\nEND\nnode script.js")
    assert printed.split() == ["hello!"] * 6


def test_node_is_told_of_refusals_and_still_checks_certificates(world):
    code = """
        const failure = (url) => fetch(url).catch((error) => error.cause);
        const plain = await fetch("http://other.test/");
        const large = await fetch("https://open.test:$https/bytes?3000000");
        [
          [plain.status, await plain.text()],
          (await failure("https://other.test/")).message,
          (await failure("https://x.y.wild.test:$https/")).code,
          (await large.text()).length,
        ]
    """
    world.names.answers["x.y.wild.test"] = [["127.0.0.1"]]
    result = world.run(code, language="javascript")
    [status, body], message, certificate, length = result["value"]
    assert status == 403
    assert all("refused by network.domains" in text for text in [body, message, *refusals(result)])
    assert (certificate, length) == ("ERR_TLS_CERT_ALTNAME_INVALID", 3_000_000)


def test_the_codes_own_servers_stay_reachable(world):
    code = """
        const server = require("node:http").createServer((_, reply) => reply.end("mine"));
        await new Promise((resolve) => server.listen(3128, "127.0.0.1", resolve));
        const run = require("node:util").promisify(require("node:child_process").exec);
        const fetched = await (await fetch("http://localhost:3128/")).text();
        const { stdout } = await run("curl -sS localhost:3128 127.0.0.1:3128 0.0.0.0:3128");
        server.close();
        server.closeAllConnections();
        fetched + stdout
    """
    result = world.run(code, language="javascript")
    assert result["value"] == "mine" * 4
    assert world.audited(result) == []


def test_one_connection_carries_requests_of_every_shape(world):
    code = """
        connection = http.client.HTTPSConnection(*PROXY, context=trust)
        connection.set_tunnel("read.test", $https)
        answers = []
        for method, path, body in [
            ("POST", "/v1/hello", iter([b" in", b" chunks"])),
            ("HEAD", "/v1/bytes?10", None),
            ("DELETE", "/v1/hello", b"x" * 500_000),
            ("GET", "/v1/stream?3", None),
        ]:
            connection.request(method, path, body)
            response = connection.getresponse()
            answers.append([response.status, response.read().decode()[:15]])
        answers
    """
    expected = [[200, "hello in chunks"], [200, ""], [403, "Fumehood: refus"], [200, "x" * 15]]
    assert world.run(code)["value"] == expected
