"""Signing in, Activity and Policy; and what holds for every page."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import expect as reply
from harness.environment import CHECKOUT
from harness.session import Session

from .browsing import MARKUP, Tab
from .proxy import Proxy

PAGES = ["Analyse", "Playground", "Approvals", "Activity", "Policy"]
STORAGE = "JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])"
ENGLISH_PROSE = re.compile(r"\b(the|and|is|are|of|may|with)\b")


def test_a_key_signs_in_and_is_kept_nowhere_until_it_is_revoked(signed_out, host):
    tab, owner = signed_out, host.new_tenant()
    tab.page.goto(host.url)
    expect(tab.label("API key")).to_have_attribute("autocomplete", "one-time-code")
    for key in ("错误的密钥", "fh_wrong"):
        tab.label("API key").fill(key)
        tab.button("Sign in").click()
        tab.shows("That key is unknown")
    tab.label("API key").fill(owner.key)
    tab.page.keyboard.press("Enter")
    expect(tab.find(".sidebar nav a")).to_have_text(PAGES)
    [cookie] = tab.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Strict", "/v1")
    seen = tab.page.evaluate(STORAGE) + tab.page.content()
    assert owner.key not in seen + cookie["value"]
    assert cookie["value"] not in seen

    assert host.invoke("key", "revoke", owner.record["id"]).returncode == 0
    tab.page.evaluate("location.hash = '#/policy'")
    tab.shows("Your sign-in has ended")


def test_a_link_signs_a_user_in_once_and_shows_only_what_is_theirs(signed_out, host, agent):
    agent.run("'their own'")
    host.connect(agent.client.key, "other").run("'of another'")
    url, another = (reply(agent.client.post("/v1/sign-in-links"), 201)["url"] for _ in range(2))
    tab = signed_out
    tab.page.goto(url)
    expect(tab.find(".sidebar nav a")).to_have_text(["Analyse", "Playground", "Activity", "Policy"])
    visited = tab.context.new_cdp_session(tab.page).send("Page.getNavigationHistory")["entries"]
    assert "sign-in=" not in str([entry["url"] for entry in visited]) + tab.page.evaluate(STORAGE)
    tab.link("Activity").click()
    expect(tab.find("tbody tr")).to_contain_text(["their own"])
    expect(tab.find("tbody tr")).to_have_count(1)
    tab.go("approvals")
    tab.shows("This page is closed to you")

    tab.page.goto(another)
    tab.shows("You are signed in already", within="dialog")
    tab.button("Cancel").click()
    tab.button("Sign out").click()
    tab.shows("API key")
    tab.page.goto(url)
    tab.shows("was used already")


def test_a_tab_follows_another_that_signs_in_or_out(tab, agent):
    tab.go("playground")
    tab.find("textarea").fill("'a private draft'")
    with closing(tab.context.new_page()) as other:
        other.goto(
            reply(agent.client.post("/v1/sign-in-links", params={"user": "next"}), 201)["url"]
        )
        other.get_by_role("button", name="Use the link").click()
        tab.shows("next", within=".who")
        tab.shows("The sign-in has changed: next", within="#toasts")
        expect(tab.find("textarea")).to_have_value(re.compile("import"))
        expect(tab.link("Approvals")).to_have_count(0)
        tab.find("textarea").fill("'a private draft'")
        other.get_by_role("button", name="Sign out").click()
        tab.shows("API key")
    assert "a private draft" not in tab.page.evaluate(STORAGE)


def test_the_browser_enforces_the_policy_and_another_port_cannot_use_the_cookie(tab, agent):
    tab.go("policy")
    tab.shows("Isolation")
    outcome = """() => {
        try { document.body.innerHTML = "<p>" } catch (error) { return error.name }
    }"""
    assert tab.page.evaluate(outcome) == "TypeError"
    assert "TrustedHTML" in str(tab.faults)
    tab.faults.clear()

    # The same site, so the browser does send the cookie.
    neighbour = tab.context.new_page()
    neighbour.goto(agent.application.url)
    with neighbour.expect_event("requestfinished") as sent:
        neighbour.evaluate(
            """url => {
                const form = Object.assign(document.createElement("form"), {
                    method: "POST", action: url, enctype: "text/plain"
                });
                form.innerHTML = `<input name='{"code": "1 #' value='"}'>`;
                document.body.appendChild(form).submit();
            }""",
            f"{tab.server.url}/v1/runs",
        )
    assert "fumehood_" in sent.value.all_headers()["cookie"]
    assert sent.value.response().json()["code"] == "cross_site_request"
    assert agent.client.every("/v1/runs") == []


def test_it_works_under_a_name_and_a_path_of_a_reverse_proxy(browser, host, agent):
    # Off loopback and without TLS, the browser sends no Sec-Fetch-Site.
    with closing(Proxy(host)) as proxy, closing(Tab(browser, proxy)) as tab:
        tab.page.goto(f"{proxy.url}/")
        tab.label("API key").fill(agent.client.key)
        tab.button("Sign in").click()
        tab.link("Playground").click()
        tab.run("6 * 7")
        tab.shows("Value42", within=".output")
        tab.shows(f"{proxy.url}/v1/runs", within="[role=tabpanel]")
        assert [cookie["path"] for cookie in tab.context.cookies()] == ["/fumehood/v1"]


def test_activity_finds_and_opens_a_run_and_stops_a_session(tab, agent):
    agent.run(f"print({MARKUP!r})\n1 / 0")
    session = Session(agent.client)
    session.ok("kept = 1")
    tab.go("activity")
    expect(tab.find("tbody tr")).to_have_count(2)
    tab.label("Search code, files and ids").fill("ONERROR")
    expect(tab.find("tbody .badge")).to_have_text(["Error"])
    tab.page.reload()
    tab.find("tbody button").click()
    tab.shows(MARKUP, within="dialog [role=log]")
    tab.shows("ZeroDivisionError", within="dialog")
    tab.page.keyboard.press("Escape")
    tab.label("Any status").select_option("timeout")
    tab.shows("Nothing matches")

    tab.link("Audit log").click()
    tab.label("Any action").select_option(label="Session created")
    expect(tab.find("tbody tr")).to_have_count(1)
    assert tab.download(tab.link("Export"))[1].count(b'"action"') == 1
    tab.button("Session created").click()
    tab.shows(session.id, within="dialog")
    tab.button("Close").click()

    tab.link("Live sessions").click()
    tab.shows(session.id, "/ 1 GiB", "1 process")
    tab.button("Stop").click()
    tab.button("Stop the session").click()
    tab.shows("No session is live")
    assert agent.client.every("/v1/sessions") == []


def test_policy_is_in_plain_words_in_both_languages(signed_out, host):
    tab = signed_out.sign_in(host.key)
    tab.go("policy/profiles/strict")
    topics = host.client.fetch("/v1/profiles/strict")["topics"]
    said = [text.replace("`", "") for topic in topics for text in topic["statements"]]
    expect(tab.find(".statements li")).to_have_text(said)
    tab.link("Templates").click()
    expect(tab.unfold("Python packages")).to_contain_text("pandas")
    tab.link("This host").click()
    tab.shows("Fumehood can run code here", "system calls outside the allow-list are refused")

    tab.button("中文").click()
    tab.shows("白名单之外的系统调用会被拒绝")
    tab.page.reload()
    expect(tab.find("html")).to_have_attribute("lang", "zh-CN")
    sentences = [
        sentence
        for profile in host.client.fetch("/v1/profiles")["items"]
        for topic in profile["topics"]
        for sentence in zip(topic["statements"], topic["statement_refs"], strict=True)
    ]
    translate = """async all => {
        const { said } = await import('./lib/language.js');
        return all.map(([text, reference]) => said(text, reference));
    }"""
    translated = tab.page.evaluate(translate, [list(sentence) for sentence in sentences])
    assert [text for text in translated if ENGLISH_PROSE.search(text) or text.isascii()] == []


def test_both_string_tables_have_the_same_keys_and_name_all_that_the_api_does(signed_out, host):
    tab = signed_out
    tab.page.goto(f"{host.url}/console/icon.svg")
    load = "async name => (await import(`./strings/${name}.js`)).default"
    english, chinese = (tab.page.evaluate(load, name) for name in ("en", "zh-CN"))

    def blanks(table):
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in table.items()}

    assert blanks(english) == blanks(chinese)
    schemas = host.client.fetch("/openapi.json")["components"]["schemas"]
    groups = {"Action": "action", "Risk": "risk", "Role": "role", "Stage": "stage"}
    groups |= dict.fromkeys(["Status", "AnalysisStatus", "ApprovalStatus", "CheckStatus"], "status")
    needed = {
        f"{group}.{value}" for name, group in groups.items() for value in schemas[name]["enum"]
    }
    assert needed - english.keys() == set()

    write = "async cells => cells.map((await import('./lib/format.js')).columnText(cells))"
    for cells, texts in [
        ([2024, 7], ["2024", "7"]),
        ([1500.25, 8, 0.1 + 0.2, None], ["1500.25", "8.00", "0.30", ""]),
        ([2 / 3, 0, 0.00001234, 1e-9], ["0.6667", "0.0000", "0.0000123", "1e-9"]),
    ]:
        assert tab.page.evaluate(write, cells) == texts


def test_no_script_can_turn_a_string_into_markup():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|srcdoc|DOMParser|document\.write")
    scripts = list(Path(CHECKOUT, "console").rglob("*.js"))
    assert scripts
    assert [path.name for path in scripts if sinks.search(path.read_text())] == []


def test_code_can_be_written_and_run_with_the_keyboard_alone(tab):
    tab.go("policy")
    keys = tab.page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    tab_to(tab.link("Playground"))
    keys.press("Enter")
    tab_to(tab.find("textarea"))
    keys.press("Control+a")
    keys.type("if True:\nx = 6\n")
    keys.press("Shift+Tab")
    keys.type("x * 7")
    keys.press("Control+Enter")
    tab.shows("Value42", within=".output")
    keys.press("Escape")
    keys.press("Tab")
    expect(tab.button("Run")).to_be_focused()


@pytest.fixture
def phone(browser, host):
    options = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 360, "height": 700}}
    with closing(Tab(browser, host, **options)) as tab:
        yield tab


def test_every_page_fits_a_phone_in_chinese_and_in_the_dark(phone, agent):
    wide = f"'{'x' * 300}'"
    agent.run(wide)
    request = agent.ask(wide, profile="always")
    tab = phone.sign_in(agent.client.key, agent.user)
    tab.go()
    tab.choose_file("销售.csv", "销售报表,\n\n地区,金额\n华东,1\n华北,2\n合计,3\n".encode())
    tab.shows("已忽略表头上方的内容：第 1 行", "已忽略合计行：第 6 行")
    contents = [".columns", ".editor", ".approval", "tbody", ".topic"]
    for index, content in enumerate(contents):
        tab.find(".sidebar nav a").nth(index).click()
        expect(tab.find(content).first).to_be_visible()
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360, content
    agent.decide(request, "deny")
    tab.go("activity/audit")
    expect(tab.find("tr").filter(has_text="发起审批")).to_contain_text("代码运行")

    dark = tab.find("body").evaluate("body => getComputedStyle(body).backgroundColor")
    tab.button("主题：跟随系统").click()
    tab.page.reload()
    expect(tab.button("主题：浅色")).to_be_visible()
    expect(tab.find("body")).not_to_have_css("background-color", dark)


def test_an_error_is_in_chinese_and_what_the_catalogue_lacks_stays_as_it_is(phone, agent):
    tab = phone.sign_in(agent.client.key, agent.user)
    tab.go()
    tab.choose_file("空.csv", b"\n\n")
    tab.shows("空.csv：没有找到表格")

    say = "async pair => (await import('./lib/language.js')).said(...pair)"
    hostile = "{ $reason } $& <b>"
    nested = {"id": "run-left-out", "arguments": {"path": hostile, "reason": ["a", "b"]}}
    assert tab.page.evaluate(say, ["Old.", nested]) == f"已略去 {hostile}：a、b。"
    for reference in (None, {"id": "run-new", "arguments": {}}, nested | {"arguments": {}}):
        assert tab.page.evaluate(say, ["Old.", reference]) == "Old."


def test_an_unreachable_server_is_explained_and_can_be_tried_again(tab):
    tab.go("policy")
    tab.shows("Isolation")
    tab.context.set_offline(True)
    tab.link("Templates").click()
    tab.shows("The server cannot be reached")
    tab.context.set_offline(False)
    tab.button("Try again").click()
    tab.shows("Code runs on Python")
