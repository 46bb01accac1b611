"""Stands in for Cargo under maturin: reports the binary under test, instead of compiling another.

scripts/test-install covers the real compilation.
"""

import json
import os
import shutil
import subprocess
import sys

cargo, binary, copy = sys.argv[1:4]
arguments = sys.argv[4:]
if arguments[0] not in ("rustc", "build"):
    os.execv(cargo, [cargo, *arguments])

described = subprocess.check_output([cargo, "metadata", "--no-deps", "--format-version", "1"])
[package] = [each for each in json.loads(described)["packages"] if each["name"] == "fumehood"]
[target] = [each for each in package["targets"] if each["kind"] == ["bin"]]
shutil.copy(binary, copy)
profile = {"opt_level": "0", "debug_assertions": True, "overflow_checks": True, "test": False}
artifact = {
    "reason": "compiler-artifact",
    "package_id": package["id"],
    "manifest_path": package["manifest_path"],
    "target": target,
    "profile": profile,
    "features": [],
    "filenames": [copy],
    "executable": copy,
    "fresh": True,
}
print(json.dumps(artifact))
