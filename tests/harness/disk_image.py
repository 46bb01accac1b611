"""A file system in a file, for `Installation(disk_image=…)`."""

import os
import shutil
import subprocess

import pytest


def create(folder, size, quotas=False):
    """An ext4, perhaps with project quotas. Skips the test where that cannot be mounted."""
    if os.geteuid() != 0 or not shutil.which("mkfs.ext4"):
        pytest.skip("a file system of its own needs root and mkfs.ext4")
    file, trial = folder / "disk.img", folder / "trial"
    trial.mkdir()
    features, options = (["-O", "quota,project"], "loop,prjquota") if quotas else ([], "loop")
    make = ["mkfs.ext4", "-q", "-I", "256", *features, file, size]
    subprocess.run(make, check=True, capture_output=True)
    mount = ["unshare", "--mount", "mount", "-o", options, file, trial]
    mounted = subprocess.run(mount, capture_output=True, text=True)
    if mounted.returncode != 0:
        pytest.skip(f"this kernel cannot mount ext4 with {options}: {mounted.stderr.strip()}")
    return {"file": file, "options": options}
