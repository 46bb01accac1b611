"""Workbooks and Parquet files as real libraries write them, made once in a sandbox."""

from pathlib import Path

import pytest

from harness.client import expect


@pytest.fixture(scope="package")
def owner(server):
    return server.new_tenant()


@pytest.fixture(scope="package")
def made(owner):
    """The artifacts' ids, by name."""
    code = Path(__file__).with_name("make_files.py").read_text()
    result = owner.run(code, timeout_seconds=120)
    assert result["status"] == "success", result
    for artifact in result["artifacts"]:
        if artifact["handling"] == "review":
            expect(owner.post(f"/v1/files/{artifact['id']}/release"), 200)
    return {artifact["path"]: artifact["id"] for artifact in result["artifacts"]}
