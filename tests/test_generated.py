"""Files that a script writes are as that script would write them now."""

import subprocess
from pathlib import Path

from harness.environment import CHECKOUT
from scripts.wire_types.files import generate


def contents(root, *folders):
    found = (path for folder in folders for path in Path(root, folder).rglob("*"))
    return {str(path.relative_to(root)): path.read_bytes() for path in found if path.is_file()}


def test_vendored_files_are_those_of_the_pinned_packages(tmp_path):
    subprocess.run([Path(CHECKOUT, "scripts/vendor"), tmp_path], check=True)
    kept = contents(CHECKOUT, "console/vendor", "guest/node/vendor")
    # A declaration only points at the package's own.
    copies = {name: content for name, content in kept.items() if not name.endswith(".d.ts")}
    assert copies == contents(tmp_path, "."), "run scripts/vendor"


def test_wire_types_are_those_of_the_openapi_document(server):
    for name, text in generate(server.client.fetch("/openapi.json")).items():
        kept = Path(CHECKOUT, name).read_text(encoding="utf-8")
        assert kept == text, f"{name} is stale: run `python3 -m scripts.wire_types`"
