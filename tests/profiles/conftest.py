from contextlib import closing

import pytest

from harness import Server

SETTINGS = """
sandbox.pool_size = 1

[profiles.strict-unchecked]
extends = "strict"
code.enabled = false

[profiles.analyst-unchecked]
extends = "analyst"
code.enabled = false

[profiles.code-node-unchecked]
extends = "code-node"
code.enabled = false

[profiles.no-processes]
languages = ["python"]
kernel.new_processes = false

[profiles.brief]
extends = "strict"
limits = { cpu_seconds = 0.3, memory_mib = 64 }

[profiles.agent]
limits = { cpus = 1, memory_mib = 300, workspace_mib = 64 }
env = { REGION = "华东", Mixed_Case = "kept" }
"""


@pytest.fixture(scope="package")
def policies(built_template):
    with closing(Server()) as server:
        (server.home / "fumehood.toml").write_text(SETTINGS)
        yield server.start()
