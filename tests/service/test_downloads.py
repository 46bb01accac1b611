"""Downloads cannot run in the server's origin, and signed links need no key."""

from datetime import UTC, datetime

import pytest

from harness import assert_problem, expect, wait_until
from harness.sign_in import signed_in

from .snippets import artifacts, png, write


def link(client, file, **fields):
    return expect(client.post(f"/v1/files/{file['id']}/links", json=fields), 201)


def path_of(link):
    return link["url"][link["url"].index("/v1/links/") :]


def assert_inert(response):
    assert response.status_code == 200, response.text
    policy = response.headers["content-security-policy"]
    assert {"sandbox", "default-src 'none'"} <= set(policy.split("; "))
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "no-store" in response.headers["cache-control"]


@pytest.fixture(scope="module")
def browser(server):
    return server.connect()


def test_only_a_checked_preview_is_shown_inline(tenant, browser):
    made = artifacts(tenant.run(write({"a.png": png(), "b.csv": "b", "c.html": "<p>"})))
    expect(tenant.post(f"/v1/files/{made['c.html']['id']}/release"), 200)
    upload = tenant.upload("d.svg", b'<svg xmlns="http://www.w3.org/2000/svg" onload="1"/>')
    placements = []
    for file in [*made.values(), upload]:
        direct = tenant.get(f"/v1/files/{file['id']}/content")
        linked = browser.get(link(tenant, file)["url"])
        assert_inert(direct)
        assert_inert(linked)
        assert linked.content == direct.content
        assert direct.headers["content-disposition"].startswith("attachment")
        placements.append(linked.headers["content-disposition"].split(";")[0])
    assert placements == ["inline", "attachment", "attachment", "attachment"]


def test_a_link_may_lead_to_the_thumbnail(tenant, browser):
    [image] = tenant.run(write({"a.png": png(600, 600)}))["artifacts"]
    response = browser.get(link(tenant, image, thumbnail=True)["url"])
    assert_inert(response)
    assert response.content == tenant.download(image["id"], "thumbnail") != png(600, 600)


def test_a_link_expires(tenant, browser):
    upload = tenant.upload("a.txt", b"a")
    short = link(tenant, upload, expires_in_seconds=1)
    wait_until(lambda: browser.get(short["url"]).status_code == 404, "the link has expired")
    assert datetime.now(UTC) >= datetime.fromisoformat(short["expires_at"])
    for seconds in (0, 3601):
        refusal = tenant.post(
            f"/v1/files/{upload['id']}/links", json={"expires_in_seconds": seconds}
        )
        assert_problem(refusal, 400, "1 to 3600")


def test_a_changed_link_leads_nowhere(tenant, browser):
    first, second = tenant.run(write({"a.png": png(), "b.png": png()}))["artifacts"]
    base, token = link(tenant, first)["url"].rsplit("/", 1)
    file, kind, expiry, key, signature = token.split(".")
    assert browser.get(f"{base}/{token}").status_code == 200
    for parts in [
        (second["id"], kind, expiry, key, signature),
        (file, "t", expiry, key, signature),
        (file, kind, str(int(expiry) + 1), key, signature),
        (file, kind, expiry, "cli", signature),
        (file, kind, expiry, signature),
        (file, kind, expiry, key, signature[::-1]),
        (file, kind, expiry, key, signature[:2]),
        (file, kind, expiry, key, ""),
        (file,),
    ]:
        assert_problem(browser.get(f"{base}/{'.'.join(parts)}"), 404)


def test_a_link_outlives_a_restart_but_not_its_file(serve, browser):
    server = serve(public_url="https://files.invalid/fumehood/")
    upload = server.upload("a.txt", b"a")
    made = link(server.client, upload)
    assert made["url"].startswith("https://files.invalid/fumehood/v1/links/")
    server.restart()
    assert server.connect().get(path_of(made)).content == b"a"
    assert_problem(browser.get(path_of(made)), 404)
    server.client.delete(f"/v1/files/{upload['id']}")
    assert_problem(server.connect().get(path_of(made)), 404)


def test_a_link_ends_with_the_key_that_made_it(serve):
    server = serve(run_key="the-first-key-that-only-runs")
    stored, browser = server.new_tenant(), server.connect()
    makers = [stored, signed_in(server, stored.key), server.client]
    makers.append(server.connect("the-first-key-that-only-runs"))
    paths = [path_of(link(maker, maker.upload("a.txt", b"a"))) for maker in makers]

    def statuses():
        return [browser.get(path).status_code for path in paths]

    assert statuses() == [200, 200, 200, 200]
    assert server.invoke("key", "revoke", stored.record["id"]).returncode == 0
    assert statuses() == [404, 404, 200, 200]
    server.env["FUMEHOOD_RUN_KEY"] = "the-second-key-that-only-runs"
    server.restart()
    assert statuses() == [404, 404, 200, 404]
    server.env["FUMEHOOD_ADMIN_KEY"] = "another-administrators-key"
    server.restart()
    assert statuses() == [404, 404, 404, 404]
