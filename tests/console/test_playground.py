"""The playground, on a server that has no model."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from harness import Server, scaled
from harness.environment import CHECKOUT

from .browsing import MARKUP

# Prints, and then goes on until the test puts a file in its workspace.
WAITS = """import os, time
print("first half")
while not os.path.exists("go"):
    time.sleep(0.02)
print("second half")
total = [1, 2, 3]"""


@pytest.fixture(scope="module")
def server(built_template):
    with closing(Server({"sandbox": {"pool_size": 1}})) as own:
        yield own.start()


@pytest.fixture
def owner(server):
    return server.new_tenant()


@pytest.fixture
def tab(shared_tab, server, owner):
    with shared_tab.on(server):
        shared_tab.sign_in(owner.key).go("playground")
        yield shared_tab


def test_it_opens_on_an_example_that_gives_a_chart_a_table_and_a_file(tab, owner):
    tab.button("Run").click()
    tab.shows("Succeeded", "Total revenue: 1,573", within=".output")
    tab.assert_picture_loads(tab.page.get_by_alt_text("Revenue by region"))
    expect(tab.find(".output tbody tr").first).to_have_text("2East530")
    chart, table = tab.find(".file").all()
    name, content = tab.download(tab.link("Download", table))
    assert (name, content.splitlines()[1]) == ("sales.csv", b"North,412")

    tab.button("Accept", table).click()
    expect(table).to_contain_text("accepted")
    tab.button("Discard", chart).click()
    tab.button("Discard", tab.find("dialog")).click()
    expect(chart).to_contain_text("Discarded or expired")
    assert [(file["name"], file["expires_at"]) for file in owner.every("/v1/files")] == [
        ("sales.csv", None)
    ]

    for example, shown in [
        ("JavaScript", "7 words"),
        ("TypeScript", "10.5"),
        ("Inside the sandbox", "uid="),
    ]:
        tab.label("Example").select_option(label=example)
        tab.button("Run").click()
        tab.shows(shown, "Succeeded", within=".output")


def test_output_streams_through_a_reload_and_the_session_shows_its_variables(tab, owner):
    tab.label("Profile").select_option("agent")
    tab.label("Keep variables between runs").check()
    tab.run(WAITS)
    tab.shows("first half", "Running", within=".output")
    tab.page.reload()
    tab.shows("first half", "Running", within=".output")
    expect(tab.find("textarea")).to_have_value(WAITS)
    [session] = owner.every("/v1/sessions")
    assert owner.put(f"/v1/sessions/{session['id']}/workspace/content?path=go").is_success
    tab.shows("first half\nsecond half", "Succeeded", within=".output")
    tab.shows("A session holds state", "totallist3")

    tab.run("while True: print(sum(total)); time.sleep(1)")
    expect(tab.find("[role=log]")).to_contain_text("6")
    tab.button("Stop").click()
    tab.shows("Cancelled", within=".output")
    tab.button("End the session").click()
    tab.shows("No session yet")
    assert owner.every("/v1/sessions") == []


def test_a_profile_decides_what_is_offered_and_explains_a_refusal(tab):
    tab.label("Profile").select_option("strict")
    expect(tab.label("Language").locator("option")).to_have_text(["Python"])
    expect(tab.label("This profile keeps no variables")).to_be_disabled()
    tab.run("\nimport subprocess")
    tab.shows("Rejected", "Importing subprocess is not allowed", "line 2", within=".output")


def test_whatever_code_prints_shows_or_raises_is_text(tab):
    tab.choose_file("notes.txt", MARKUP.encode())
    tab.shows("notes.txt", within=".chips")
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>'
    tab.run(f"""import pandas as pd
from IPython.display import HTML, Markdown
text = open("notes.txt").read()
print(text)
display(HTML(text), Markdown(text + " ![a](http://127.0.0.1:1/a.png)"))
display(pd.DataFrame({{text: [text]}}))
open("output/shape.svg", "w").write({svg!r})
raise ValueError(text)""")
    for place in ("[role=log]", ".prose", ".data thead", ".data tbody", ".notice.error"):
        tab.shows(MARKUP, within=f".output {place}")
    assert MARKUP in tab.unfold("Its HTML, as text").locator("pre").inner_text()
    tab.assert_picture_loads(tab.page.get_by_alt_text("shape.svg"))


def test_the_calls_that_are_shown_work(tab, owner):
    code = 'print("""it\'s \\\\ `${x}` 销售""")\n"end"'
    printed = "it's \\ `${x}` 销售\n"
    tab.find("textarea").fill(code)
    env = os.environ | {"FUMEHOOD_API_KEY": owner.key, "PYTHONPATH": str(CHECKOUT / "sdk/python")}

    def shown(name):
        tab.page.get_by_role("tab", name=name).click()
        return tab.find("[role=tabpanel] pre").text_content()

    def output(*command):
        return subprocess.check_output(command, env=env, text=True, timeout=scaled(60))

    assert json.loads(output("sh", "-c", shown("curl")))["stdout"] == printed
    literal = shown("TypeScript").split("\n\n")[1]
    assert output("node", "-e", f"{literal} process.stdout.write(code)") == code
    tab.label("Keep variables between runs").check()
    assert output(sys.executable, "-c", shown("Python")) == f"{printed} end\n"


def test_without_a_model_the_analyse_page_says_how_to_set_one(tab):
    tab.link("Analyse").click()
    tab.shows("No model is set", "FUMEHOOD_MODEL_NAME")
    tab.button("Try a sample table").click()
    tab.shows("48 rows × 5 columns")
    tab.label("Question").fill("How many?")
    expect(tab.button("Ask")).to_be_disabled()
