"""The console's files, and the routes that render and search for it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import assert_problem, expect
from harness.session import Session


@pytest.fixture(scope="module")
def tenant(server):
    return server.new_tenant()


def test_the_console_is_served_to_anyone_under_a_strict_policy(server):
    anyone = server.connect()
    for start in ("/", "/console"):
        page = anyone.get(start, headers={"Accept": "text/html"}, follow_redirects=True)
        assert (page.status_code, page.url.path) == (200, "/console/")
    policy = dict(
        part.split(" ", 1) for part in page.headers["content-security-policy"].split("; ")
    )
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert policy["require-trusted-types-for"] == "'script'"
    script = anyone.get("/console/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    known = {"If-None-Match": script.headers["etag"]}
    assert anyone.get("/console/main.js", headers=known).status_code == 304
    for path in (
        "/",
        "/console/tsconfig.json",
        "/console/%2e%2e/eslint.config.js",
        "/console//x.js",
    ):
        assert_problem(anyone.get(path), 404)


def pieces(client, text, *marks):
    body = {"text": text, "marks": [{"start": start, "end": end} for start, end in marks]}
    return expect(client.post("/v1/render/markdown", json=body), 200)["items"]


def test_markup_is_text_and_an_image_loses_its_address(tenant):
    found = pieces(tenant, "<b>总计</b> **12%** ![a](http://127.0.0.1:1/x) `3`", (12, 15), (46, 47))
    texts = [(piece["text"], piece.get("mark")) for piece in found if piece["kind"] == "text"]
    assert "".join(text for text, _ in texts) == "<b>总计</b> 12% a 3"
    assert [pair for pair in texts if pair[1] is not None] == [("12%", 0), ("3", 1)]
    assert "127.0.0.1" not in str(found)


PARTS = [
    "*",
    "`",
    "[",
    "](",
    ")",
    "\n",
    "\n\n",
    "- ",
    "> ",
    "|",
    "&amp;",
    "\\",
    "<",
    "😀",
    "数",
    "1",
]
TEXTS = st.lists(st.sampled_from([*PARTS, " ", "\t", '"', "#", "\r"]), max_size=40).map("".join)


@given(TEXTS, st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=5))
def test_marks_change_no_text_and_elements_balance(tenant, text, marks):
    plain, marked = pieces(tenant, text), pieces(tenant, text, *marks)
    assert "".join(piece.get("text", "") for piece in marked) == "".join(
        piece.get("text", "") for piece in plain
    )
    kinds = [piece["kind"] for piece in marked]
    assert kinds.count("open") == kinds.count("close")


def tokens(client, code, language="python"):
    found = expect(client.post("/v1/render/code", json={"code": code, "language": language}), 200)
    units = code.encode("utf-16-le")
    return [
        (token["kind"], units[2 * token["start"] : 2 * token["end"]].decode("utf-16-le").strip())
        for token in found["items"]
    ]


def test_tokens_are_placed_as_javascript_counts(tenant):
    assert tokens(tenant, "x = '😀 # no'\nif 1: # yes") == [
        ("string", "'😀 # no'"),
        ("keyword", "if"),
        ("constant", "1"),
        ("comment", "# yes"),
    ]


def test_code_that_runs_is_never_coloured_as_a_comment_or_a_string(tenant):
    assert tokens(tenant, "# harmless\rlaunch()") == []
    assert ("function", "launch") in tokens(tenant, 'f"a {launch()}"')


def test_rendering_is_bounded(tenant):
    assert tokens(tenant, "1\n" + "(" * 2000 + "\n2") == [("constant", "1")]
    too_long = {"code": "1" * (256 * 1024 + 1), "language": "json"}
    assert_problem(tenant.post("/v1/render/code", json=too_long), 413, "256 KiB")
    assert len(pieces(tenant, ">" * 20_000)) == 40_000


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("> ", "\r\n"), ("", "\r")])
def test_short_rows_count_as_the_cells_that_they_become(tenant, start, end):
    def table(columns, rows):
        lines = ["|a" * columns + "|", "|-" * columns + "|", *["|b"] * rows]
        return "".join(start + line + end for line in lines)

    for text in (table(500, 500), "\n".join([table(50, 50)] * 50)):
        assert_problem(tenant.post("/v1/render/markdown", json={"text": text}), 413, "20000 cells")
    found = pieces(tenant, table(50, 10) + "\n\n" + "prose\n" * 1000)
    assert sum(piece.get("element") == "cell" for piece in found) == 500


def test_runs_are_searched_within_what_the_caller_may_see(server, tenant):
    runner = server.new_tenant(tenant.record["tenant"], "run")
    ids = {
        user: runner.run(f"'100% {user} 销售'", **({"user": user} if user else {}))["id"]
        for user in ("ada", "erased", None)
    }
    expect(tenant.delete("/v1/users/erased"), 200)

    def found(client, **query):
        return [entry["run_id"] for entry in client.every("/v1/activity/runs", **query)]

    assert found(runner) == [ids[None]]
    assert found(runner, user="ada") == [ids["ada"]]
    assert found(tenant, search="销售") == [ids[None], ids["ada"]]
    assert found(tenant, search="0% ADA") == found(tenant, search=ids["ada"]) == [ids["ada"]]
    assert found(tenant, search="1%ada") == found(tenant, search="1_0") == []
    assert [entry["run_id"] for entry in tenant.audit(search="0% ada")] == [ids["ada"]]
    assert ids["ada"] in server.invoke("audit", "--json", "--search", "0% ada 销售").stdout
    assert_problem(tenant.get("/v1/audit", params={"search": "a" * 257}), 400, "search must be")


def test_an_administrator_sees_what_a_session_uses_and_stops_it(server, tenant):
    ada = server.connect(tenant.key, "ada")
    session = Session(ada)
    session.ok("held = b'x' * (64 << 20)")
    administrator = server.new_tenant(tenant.record["tenant"], "administer")
    [shown] = administrator.fetch("/v1/activity/sessions")["items"]
    assert (shown["id"], shown["user"], shown["runs_under_way"]) == (session.id, "ada", 0)
    assert shown["usage"]["memory_bytes"] > 64 << 20
    assert shown["usage"]["cpu_ms"] > 0
    assert shown["usage"]["processes"] >= 1
    assert administrator.delete(f"/v1/activity/sessions/{session.id}").status_code == 204
    assert_problem(ada.get(f"/v1/sessions/{session.id}"), 404)
