"""One server, and one project that has installed the packed package."""

import json
import tempfile
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from analyst.desk import model_settings
from harness import Server
from harness.environment import NO_POOL
from harness.model import Model
from harness.npm_package import install_package

PROFILES = """
[profiles.asking]
extends = "agent"
approvals.runs = "always"
approvals.each_call = true

[profiles.installing.packages]
mode = "approval"
pip.wheel_dir = "{wheels}"
"""


def write_wheel(folder):
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42\n")
        info = "tiny-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture(scope="package")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    install_package(folder)
    return folder


@pytest.fixture(scope="package")
def model():
    with closing(Model()) as endpoint:
        yield endpoint


@pytest.fixture(scope="package")
def server(built_template, model):
    with tempfile.TemporaryDirectory(prefix="suite-") as name:
        wheels = Path(name)
        wheels.chmod(0o755)
        write_wheel(wheels)
        with closing(Server(model_settings(model) | NO_POOL)) as shared:
            settings = shared.home / "fumehood.toml"
            settings.write_text(PROFILES.format(wheels=wheels))
            shared.env["FUMEHOOD_CONFIG"] = str(settings)
            yield shared.start()


@pytest.fixture(scope="package")
def restarter(server):
    """An address at which a test in Node restarts the server, and learns where it listens then."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            {"/stop": server.stop, "/kill": server.kill}[self.path]()
            body = json.dumps(server.start().url).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()
