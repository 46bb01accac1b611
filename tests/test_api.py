"""The HTTP API: keys, bad requests, files and the shape of a result."""

import select
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import assert_problem

MIB = 2**20
JSON = {"Content-Type": "application/json"}


def test_readiness_needs_no_key(server):
    assert httpx.get(f"{server.url}/readyz", trust_env=False).status_code == 200


@pytest.mark.parametrize(
    "header", [None, "Bearer wrong-key-of-some-length", "Bearer", "Bearer {key}x", "Basic {key}"]
)
def test_every_other_route_needs_the_key(server, header):
    upload = server.upload("private.txt", b"private")
    headers = {"Authorization": header.format(key=server.key)} if header else {}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as stranger:
        assert_problem(stranger.post("/v1/runs", json={"code": "1"}), 401)
        assert_problem(stranger.post("/v1/files", files={"file": ("a.txt", b"a")}), 401)
        assert_problem(stranger.get(f"/v1/files/{upload['id']}/content"), 401)
    assert server.key not in server.log


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"code": ', "line 1"),
        (b"", ""),
        (b"\xff\xfe", ""),
        (b"[" * 10_000, ""),
        (b"{}", "code"),
        (b'{"code": 1}', "code"),
        (b'{"code": "1", "timeout": 5}', "timeout"),
        (b'{"code": "1", "timeout_seconds": -1}', "timeout_seconds"),
        (b'{"code": "1", "timeout_seconds": "5"}', "timeout_seconds"),
        (b'{"code": "1", "memory_mib": 0}', "memory_mib"),
        (b'{"code": "1", "language": "cobol"}', "cobol"),
        (b'{"code": "1", "env": {"A=B": "c"}}', "A=B"),
        (b'{"code": "1", "env": {"NAME": "\\u0000"}}', "NAME"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_bad_request_names_its_cause(server, body, cause):
    assert_problem(server.client.post("/v1/runs", content=body, headers=JSON), 400, cause)


@pytest.mark.parametrize("field", ["profile", "template"])
def test_an_unknown_profile_or_template_is_named(server, field):
    response = server.client.post("/v1/runs", json={"code": "1", field: "absent"})
    assert response.status_code in (400, 404)
    assert_problem(response, response.status_code, "absent")


scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
scalars |= st.floats(allow_nan=False, allow_infinity=False)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=4), scalars)
FIELDS = ["timeout_seconds", "memory_mib", "input_files", "expected_outputs", "env", "profile"]


@given(fields=st.dictionaries(st.sampled_from(FIELDS), values, min_size=1, max_size=2))
def test_no_field_value_causes_a_server_error(server, fields):
    response = server.client.post("/v1/runs", json={"code": "1", **fields})
    assert response.status_code in (200, 400, 404), response.text


@pytest.mark.parametrize(("size", "limit"), [(5 * MIB + 1, "5 MiB"), (8 * MIB + 1, "8 MiB")])
def test_oversized_code_and_bodies_are_refused(server, size, limit):
    assert_problem(server.client.post("/v1/runs", json={"code": "#" * size}), 413, limit)


def test_an_oversized_body_of_unstated_length_is_refused(server):
    chunks = (b" " * MIB for _ in range(9))
    assert_problem(server.client.post("/v1/runs", content=chunks, headers=JSON), 413, "8 MiB")


def test_the_largest_code_runs(server):
    assert server.run("#" * (5 * MIB - 2) + "\n7")["value"] == 7


def test_an_unknown_file_is_not_found(server):
    known = server.upload("a.txt", b"a")["id"]
    absent = known[:-4] + ("aaaa" if not known.endswith("aaaa") else "bbbb")
    assert_problem(server.client.get(f"/v1/files/{absent}/content"), 404, absent)
    assert_problem(server.client.get("/v1/files/..%2Fnot-an-id/content"), 404)
    request = {"code": "1", "input_files": [absent]}
    assert_problem(server.client.post("/v1/runs", json=request), 404, absent)


def test_unknown_routes_and_methods_get_problem_documents(server):
    assert_problem(server.client.get("/v1/absent"), 404)
    assert_problem(server.client.put("/v1/runs"), 405)


def test_an_upload_needs_a_part_named_file(server):
    assert_problem(server.client.post("/v1/files", files={"other": ("a", b"a")}), 400, "file")
    assert_problem(server.client.post("/v1/files", json={}), 400, "multipart")


@pytest.mark.parametrize("status", [400, 401])
def test_an_early_refusal_does_not_break_the_next_request(server, status):
    key = server.key if status == 400 else "wrong"
    headers = JSON | {"Authorization": f"Bearer {key}", "Content-Length": "2"}
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/files", headers=headers)
        # The body is late, so the server may well answer without it.
        select.select([connection.sock], [], [], 0.2)
        connection.send(b"{}")
        with connection.getresponse() as refusal:
            assert refusal.status == status
            refusal.read()
        # This reconnects only if the refusal said `Connection: close`.
        connection.request("GET", "/readyz")
        assert connection.getresponse().status == 200


@pytest.mark.parametrize("size", [0, 256, 12 * MIB])
def test_an_upload_comes_back_unchanged(server, size):
    content = bytes(range(256)) * (size // 256)
    assert server.download(server.upload("data.bin", content)["id"]) == content


def test_a_download_cannot_run_in_the_servers_origin(server):
    [page] = server.run("open('page.html', 'w').write('<script>1</script>')")["artifacts"]
    assert server.client.post(f"/v1/files/{page['id']}/release").status_code == 200
    headers = server.client.get(f"/v1/files/{page['id']}/content").headers
    assert "sandbox" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_a_result_has_the_contracts_fields(server):
    result = server.run("print('hi')\n{'answer': 42}")
    expected = {
        "status": "success",
        "stdout": "hi\n",
        "stderr": "",
        "truncated": [],
        "value": {"answer": 42},
        "error": None,
        "exit_code": 0,
        "inputs": [],
        "displays": [],
        "artifacts": [],
        "warnings": [],
    }
    assert {key: result[key] for key in expected} == expected
    assert result["id"].startswith("run_")
    assert (result["limits"]["timeout_seconds"], result["limits"]["memory_mib"]) == (30, 1024)
    assert isinstance(result["usage"]["cpu_ms"], int)
    assert result["usage"]["peak_memory_bytes"] > 0
    assert isinstance(result["duration_ms"], int)


def test_artifacts_come_from_output_and_the_workspace(server):
    code = """
import os
os.makedirs("output/tables")
for path in ["output/tables/销售.csv", "notes.txt", ".hidden", "/tmp/scratch.txt"]:
    open(path, "w").write(path)
raise ValueError("files are returned all the same")
"""
    result = server.run(code, expected_outputs=["tables/销售.csv", "chart.png"])
    contents = {a["path"]: server.download(a["id"]).decode() for a in result["artifacts"]}
    # A CSV file beyond ASCII gains a byte order mark.
    assert contents == {"tables/销售.csv": "\ufeffoutput/tables/销售.csv", "notes.txt": "notes.txt"}
    assert result["status"] == "error"
    assert [(warning["code"], warning["path"]) for warning in result["warnings"]] == [
        ("file_left_out", ".hidden"),
        ("missing_output", "chart.png"),
    ]


def test_a_limit_above_the_maximum_is_lowered(server):
    result = server.run("", timeout_seconds=1e9, memory_mib=100_000)
    assert (result["limits"]["timeout_seconds"], result["limits"]["memory_mib"]) == (600, 4096)
    assert [warning["code"] for warning in result["warnings"]] == ["limit_lowered"] * 2
