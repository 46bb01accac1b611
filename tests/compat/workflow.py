"""One server for FastGPT's and Dify's nodes, whose public web is two sites on loopback."""

from contextlib import ExitStack, closing

import pytest

from harness import Server
from harness.environment import NO_POOL
from network.sites import Site, make_certificates
from network.upstream import start_upstream

# The built-in rules are for ports 80 and 443, which the upstream proxy maps to the sites.
NETWORK = """
[profiles.{profile}.network]
hosts = {{ "public.test" = "127.0.0.1", "inner.test" = "127.0.0.2" }}
ca_file = "{folder}/ca.pem"
private_ranges.extend = ["127.0.0.1"]
upstream.url = "http://127.0.0.1:{port}"
"""

# Each adapter's setting names one of these on the second server.
NARROW = """
[compat]
fastgpt.profile = "asking"
dify.profile = "brief"

[profiles.asking]
extends = "code-node"
approvals.runs = "always"
network.enabled = false
limits = { timeout_seconds = 3, output_kib = 1 }
code.python = { blocked_imports.extend = ["sys"], blocked_attributes.extend = ["os.popen"] }
code.javascript.allowed_imports = { extend = ["path", "str*"] }
code.javascript.blocked_imports = { extend = ["lodash/fp", "stream"] }

[profiles.brief]
extends = "code-node-open"
network.enabled = false
limits = { timeout_seconds = 3, output_kib = 1 }
code.python.blocked_imports.extend = ["sqlite3"]
"""


def start(stack, folder, settings):
    (folder / "fumehood.toml").write_text(settings)
    server = Server(NO_POOL, {"FUMEHOOD_CONFIG": str(folder / "fumehood.toml")})
    return stack.enter_context(closing(server)).start()


@pytest.fixture(scope="module")
def nodes(built_template, tmp_path_factory):
    """A server with the built-in profiles. `seen` holds what the sites were asked."""
    folder = tmp_path_factory.mktemp("nodes")
    with ExitStack() as stack:
        sites = {80: Site(), 443: Site(tls=make_certificates(folder, ["public.test"]))}
        upstream = start_upstream(sites)
        for site in (*sites.values(), upstream):
            stack.callback(site.close)
        settings = "".join(
            NETWORK.format(profile=profile, folder=folder, port=upstream.port)
            for profile in ("code-node", "code-node-open")
        )
        server = start(stack, folder, settings)
        server.seen = sites[80].seen = sites[443].seen
        yield server


@pytest.fixture(scope="module")
def narrow(built_template, tmp_path_factory):
    with ExitStack() as stack:
        yield start(stack, tmp_path_factory.mktemp("narrow"), NARROW)
