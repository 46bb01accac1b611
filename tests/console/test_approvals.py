"""Deciding in the browser, on calls that reach a real application."""

from playwright.sync_api import expect

from harness.session import Session

from .browsing import MARKUP

BEYOND_A_DOUBLE = 2**53 + 1


def test_a_denied_call_is_not_made_and_an_approved_one_is(tab, agent):
    tab.go("approvals")
    tab.shows("Nothing is waiting")
    request = agent.ask(f"""
try:
    call_tool("delete", id={BEYOND_A_DOUBLE})
except ToolDenied as denial:
    print(denial.reason)
call_tool("delete", id=8)""")
    tab.shows("Call delete", "Deletes an order", "Changes something", within=".approval")
    tab.shows(f'"id": {BEYOND_A_DOUBLE}', within=".approval")
    tab.shows("1", within=".count")
    tab.button("Deny…").click()
    tab.label("Reason").fill("不是这个订单")
    tab.button("Deny").click()

    tab.shows('"id": 8', within=".approval")
    assert agent.calls() == []
    tab.button("Approve once").click()
    result = agent.outcome(request)
    assert (result["stdout"], agent.arguments()) == ("不是这个订单\n", [{"id": 8}])
    tab.link("History").click()
    expect(tab.find("tbody .badge")).to_have_text(["Approved", "Denied"])


def test_always_is_remembered_until_it_is_revoked(tab, agent):
    agent.ask_call("delete", {"id": 1}, conversation="c")
    agent.ask_call("salary", {"of": MARKUP}, conversation="c")
    tab.go("approvals")
    tab.button("Always with these arguments").click()
    tab.shows("Call salary", MARKUP, within=".approval")
    tab.button("Always").click()
    tab.shows("Nothing is waiting")
    agent.call("delete", {"id": 1}, conversation="c")
    agent.call("salary", {"of": "another"}, conversation="c")

    tab.link("Always allowed").click()
    tab.shows("delete, with the same arguments", "salary, with any arguments")
    tab.button("Revoke").first.click()
    expect(tab.button("Revoke")).to_have_count(1)
    agent.decide(agent.ask_call("salary", conversation="c"), "deny")


def test_an_irreversible_call_asks_twice_even_on_a_double_click(tab, agent):
    request = agent.ask_call("wipe", conversation="c")
    tab.go("approvals")
    tab.shows("Irreversible", "asked twice")
    expect(tab.button("Always")).to_have_count(0)
    tab.button("Deny…").click()
    tab.button("Cancel").click()
    expect(tab.find(".approval h2")).to_be_focused()
    tab.button("Approve once").dblclick()
    tab.shows("It has been approved once")
    expect(tab.button("Confirm, and run it")).to_be_enabled()
    # Enter is held down while the focus arrives.
    tab.find(".approval h2").focus()
    tab.page.keyboard.down("Enter")
    tab.button("Confirm, and run it").focus()
    tab.page.keyboard.down("Enter")
    tab.page.keyboard.up("Enter")
    assert (agent.approval(request)["status"], agent.calls()) == ("pending", [])
    tab.button("Confirm, and run it").click()
    assert (agent.outcome(request)["status"], len(agent.calls("wipe"))) == ("success", 1)


def test_code_is_shown_whole_with_its_reach_and_is_not_swapped_under_the_pointer(tab, agent):
    upload = agent.client.upload("orders.csv", b"a")
    fields = {"profile": "always", "input_files": [upload["id"]], "env": {"TOKEN": "a-secret"}}
    first = agent.ask(f"import subprocess # \u202e {MARKUP}", **fields)
    session = Session(agent.client, profile="each")
    second = agent.request_of(session.request("POST", "/runs", json={"code": "'the second'"}))
    tab.go("approvals")
    tab.shows(f"import subprocess # U+202E {MARKUP}", within=".line.marked")
    expect(tab.find(".approval .is-keyword")).to_have_text("import")
    tab.shows(
        "orders.csv", "TOKEN", "salary Sensitive", "deserves a close look", within=".approval"
    )
    tab.shows("Approving this also approves its calls", within=".approval .notice >> nth=1")
    expect(tab.find("main")).not_to_contain_text("a-secret")

    agent.decide(first, "deny")
    tab.shows("Denied", "import subprocess", within=".approval")
    tab.button("Next request").click()
    tab.shows(session.id, "shares the session", "approves no call", within=".approval")
    assert [request["subject"]["covers_calls"] for request in (first, second)] == [True, False]
    tab.button("Approve once").click()
    assert agent.outcome(second)["value"] == "the second"
    session.request("DELETE")


def test_a_call_is_decided_where_it_was_made_and_a_held_file_is_released(tab, agent):
    tab.go("playground")
    tab.run(f"call_tool('delete', id=3)\nopen('output/page.html', 'w').write({MARKUP!r})")
    tab.button("Approve once").click()
    tab.shows("held for review: it is an HTML document", within=".file")
    expect(tab.link("Download")).to_have_count(0)
    review = tab.link("Review").get_attribute("href")
    # These push it off the first page of the queue, and go before it.
    for _ in range(50):
        agent.try_call("salary")
    tab.link("Review").click()
    tab.shows("Release page.html", within=".approval")
    tab.shows("50+", within=".count")
    expect(tab.unfold("Read it as text")).to_contain_text(MARKUP)
    tab.button("Release the file").click()
    tab.shows("Call salary", within=".approval")
    tab.link("Playground").click()
    assert tab.download(tab.link("Download")) == ("page.html", MARKUP.encode())
    assert agent.arguments() == [{"id": 3}]

    request = agent.ask_call("wipe")
    tab.go(review.removeprefix("#/"))
    tab.shows("Release page.html", "Approved", within=".approval")
    tab.go("approvals?file=file_gone")
    tab.shows("There is no request about that file")

    # A card outside the queue also follows what others decide.
    tab.link("History").click()
    tab.button("Call wipe").click()
    tab.shows("asked twice", within="dialog")
    agent.decide(request, "deny", reason="Not today")
    tab.shows("Denied", "Not today", within="dialog")
