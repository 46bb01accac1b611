"""Output contracts, and the operator's rules on what may come out."""

import pytest

from harness import assert_problem, data_folder

from .snippets import artifacts, png, warnings, write

SCHEMA = {"type": "object", "required": ["total"], "properties": {"total": {"type": "number"}}}


def test_only_what_the_contract_names_is_returned_and_the_rest_is_reported(tenant):
    kept = {"summary.json": '{"total": 1}', "图.png": png(), "tables/deep/a.csv": "a\n1\n"}
    reasons = {
        "notes.txt": "outside the output contract",
        "deep/b.png": "outside the output contract",
        "tables/tool.sh": "blocks its extension",
        ".secret.png": "hidden",
    }
    contract = {
        "required": ["output/summary.json"],
        "optional": ["*.png", "tables/**"],
        "blocked_extensions": [".sh"],
        "schemas": {"summary.json": SCHEMA},
    }
    result = tenant.run(write(kept | dict.fromkeys(reasons, "x")), output_contract=contract)
    assert (result["status"], set(artifacts(result))) == ("success", set(kept))
    left_out = warnings(result, "file_left_out")
    assert set(left_out) == set(reasons)
    assert all(reason in left_out[path] for path, reason in reasons.items())
    assert {file["path"] for file in tenant.every("/v1/files")} == set(kept)


def test_required_files_have_the_first_claim_on_the_total_size(tenant):
    contract = {"required": ["z.txt"], "optional": ["*"], "max_total_bytes": 10}
    files = {"a.txt": "a" * 6, "b.txt": "b" * 4, "z.txt": "z" * 6}
    result = tenant.run(write(files), output_contract=contract)
    assert (result["status"], set(artifacts(result))) == ("success", {"b.txt", "z.txt"})
    assert "10 bytes" in warnings(result, "file_left_out")["a.txt"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "did not produce"),
        ({"summary.json": '{"total": "many"}'}, "total"),
        ({"summary.json": "{"}, "schema"),
        ({"summary.json": '{"total": 1}' + " " * 100}, "50 bytes"),
    ],
    ids=["missing", "mismatch", "malformed", "too large"],
)
def test_a_broken_contract_fails_the_run(tenant, files, cause):
    contract = {
        "required": ["summary.json"],
        "schemas": {"summary.json": SCHEMA},
        "max_total_bytes": 50,
    }
    result = tenant.run(write(files), output_contract=contract)
    assert (result["status"], result["error"]["name"]) == ("error", "OutputContractError")
    assert cause in result["error"]["message"]
    assert cause in warnings(result, "contract_violated")["summary.json"]
    assert result["artifacts"] == []


def test_the_codes_own_error_comes_before_the_contracts(tenant):
    result = tenant.run("1 / 0", output_contract={"required": ["a.txt"]})
    assert result["error"]["name"] == "ZeroDivisionError"
    assert list(warnings(result, "contract_violated")) == ["a.txt"]


@pytest.mark.parametrize(
    "contract",
    [
        {"optional": ["[a"]},
        {"required": [""]},
        {"required": ["a"] * 101},
        {"schemas": {"a.json": {"type": 5}}},
        {"schemas": {"a.json": {"$ref": "other.json"}}},
        {"requires": ["a"]},
    ],
    ids=lambda contract: str(contract)[:50],
)
def test_an_unusable_contract_is_refused_before_the_code_runs(tenant, contract):
    assert_problem(tenant.try_run("1", output_contract=contract), 400, "output_contract")
    assert tenant.every("/v1/runs") == []


def test_hidden_paths_are_reported_and_never_returned(tenant):
    result = tenant.run(write({".env": "x", ".git/config": "x", "a/.b.txt": "x", "../.c": "x"}))
    assert result["artifacts"] == []
    assert set(warnings(result, "file_left_out")) == {".env", ".git", "a/.b.txt", ".c"}


def test_the_operator_can_restrict_extensions_and_no_contract_widens_that(serve):
    rules = {"allowed_extensions": "txt,md", "blocked_extensions": "md", "preview_kib": 1}
    server = serve(profiles={"standard": {"artifacts": rules}})
    files = {"a.txt": "a" * 1024, "b.txt": "b" * 1025, "c.md": "c", "d.csv": "d"}
    result = server.run(write(files), output_contract={"optional": ["*"]})
    handling = {path: artifact["handling"] for path, artifact in artifacts(result).items()}
    assert handling == {"a.txt": "preview", "b.txt": "download"}
    assert set(warnings(result, "file_left_out")) == {"c.md", "d.csv"}
    assert len(data_folder.blobs(server.data_dir)) == 2
    refusal = server.client.try_run("1", output_contract={"required": ["d.csv"]})
    assert_problem(refusal, 400, "only these extensions")
