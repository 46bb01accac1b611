"""Answers carry a reference to the catalogue beside each English sentence."""

from harness import expect
from harness.environment import CHECKOUT


def test_the_server_can_read_every_entry_of_the_catalogue(server):
    served = expect(server.client.get("/console/messages/zh-CN.json"), 200)
    files = (CHECKOUT / "messages" / "zh-CN").glob("*.ftl")
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    assert served.keys() == {line.split(" =")[0] for line in lines if line[:1].isalpha()}


def test_a_result_names_its_error_and_its_warnings(tenant):
    result = tenant.run("while True: pass", timeout_seconds=0.2, memory_mib=10**6)
    error, [warning] = result["error"], result["warnings"]
    assert error["message"].startswith("The run passed its time limit of 0.2 s.")
    assert error["message_ref"] == {"id": "run-timeout", "arguments": {"seconds": "0.2"}}
    assert warning["message_ref"]["id"] == "run-limit-lowered"
    assert tenant.fetch(f"/v1/runs/{result['id']}")["error"] == error


def test_the_words_of_the_code_have_no_id(tenant):
    error = tenant.run("raise ValueError('run-timeout { $seconds }')")["error"]
    assert error["message"] == "run-timeout { $seconds }"
    assert "message_ref" not in error


def test_a_finding_keeps_its_id_on_the_way_out_of_the_worker(tenant):
    [finding] = tenant.run("import subprocess", profile="strict")["findings"]
    subject = finding["message_ref"]["arguments"]["subject"]
    assert subject == {"id": "review-import", "arguments": {"name": "`subprocess`"}}
    assert finding["fix_ref"]["id"].startswith("review-fix-")


def test_a_problem_names_its_detail(tenant):
    problem = expect(tenant.try_run("1", profile="{ $known }"), 400)
    assert problem["detail"].startswith(
        'there is no profile named "{ $known }". Use one of: agent, '
    )
    reference = problem["detail_ref"]
    assert (reference["id"], reference["arguments"]["name"]) == (
        "run-unknown-profile",
        "{ $known }",
    )
    assert "standard" in reference["arguments"]["known"]


def test_a_detail_that_was_cut_has_no_arguments_to_hold_the_rest(tenant):
    problem = expect(tenant.try_run("1", env={"=" * 10_000: ""}), 400)
    assert len(problem["detail"]) == 2000
    assert "detail_ref" not in problem


def test_the_audit_log_keeps_no_secret_in_an_argument(tenant):
    secret = "subprocess"
    result = tenant.run(f"import {secret}", profile="strict", env={"TOKEN": secret})
    assert secret in str(result["findings"][0]["message_ref"])
    [entry] = tenant.fetch("/v1/audit", run_id=result["id"])["items"]
    assert entry["findings"]
    assert secret not in str(entry)


def test_a_held_file_keeps_the_id_of_its_reason(tenant):
    [artifact] = tenant.run("open('output/a.html', 'w').write('<p>')")["artifacts"]
    reference = {"id": "content-is-html", "arguments": {}}
    assert artifact["review_reason_ref"] == reference
    assert tenant.fetch(f"/v1/files/{artifact['id']}")["review_reason_ref"] == reference
    refusal = expect(tenant.get(f"/v1/files/{artifact['id']}/content"), 403)
    assert refusal["detail_ref"]["arguments"]["reason"] == reference
