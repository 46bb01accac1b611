"""From a file to a download, with a scripted model and real sandboxes."""

import io
import threading
import zipfile

from playwright.sync_api import expect

from harness import scaled
from harness.model import Raw, plan, script

from .browsing import MARKUP

SALES = b"region,revenue,owner\nEMEA,1200.5,Ada\nAPAC,800,Bo\nEMEA,300,Cy\n"
TOTALS = """
totals = df.groupby("region", as_index=False)["revenue"].sum()
totals.to_csv("output/totals.csv", index=False)
print("grouped", len(df))
save_summary({"best": totals.revenue.max()})"""
CHART = "\ntotals.plot.bar(x='region').figure.savefig('output/chart.png')"
ANSWER = "**EMEA** leads with 1,500.5."
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.querySelector(".drop-zone").dispatchEvent(
        new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def begin(tab, name="sales.csv", content=SALES):
    tab.go("analyse")
    tab.choose_file(name, content)
    tab.shows(" rows × ", within=".dataset")


def ask(tab, question="Which region sold most?"):
    tab.find(".composer textarea").fill(question)
    tab.button("Ask").click()


def held(reply):
    """A reply that comes only once the event is set."""
    release = threading.Event()

    def later(request):
        release.wait(scaled(60))
        return reply(request)

    return later, release


def test_from_a_dropped_file_to_a_download(tab, model):
    failing = script("df['missing']")
    model.will_say(plan(), failing, script(TOTALS + CHART), f"{ANSWER} It grew by 37%.")
    tab.go("analyse")
    expect(tab.find(".drop-zone")).to_be_visible()
    tab.page.evaluate(DROP, ["sales.csv", SALES.decode()])
    tab.shows("3 rows × 3 columns", "revenuenumber", within=".dataset")
    tab.label("What the model sees of owner").select_option(label="Nothing")
    tab.label("Description of revenue").fill("Before tax")
    tab.shows("1 column reaches neither the model nor the sandbox")
    ask(tab)

    expect(tab.find(".prose strong")).to_have_text("EMEA")
    expect(tab.find("mark")).to_have_text(["37%"])
    tab.shows("No run produced 37%.")
    expect(tab.find(".traced")).to_have_text(["1,500.5"])
    assert "Before tax" in model.heard
    assert "owner" not in model.heard
    assert "Ada" not in model.heard
    text = tab.find(".turn").inner_text()
    order = ["leads with", "Charts", "Tables", "Downloads", "Code was run"]
    assert sorted(order, key=text.index) == order
    tab.assert_picture_loads(tab.page.get_by_alt_text("chart.png"))
    table = tab.find(".file").filter(has_text="totals.csv")
    expect(table.locator("tbody tr")).to_have_text(["APAC800.0", "EMEA1500.5"])
    assert tab.download(tab.link("Download", table)) == (
        "totals.csv",
        b"region,revenue\nAPAC,800.0\nEMEA,1500.5\n",
    )

    for fold, content in [
        ("Plan", "Add up revenue by region"),
        ("Code", "df.groupby"),
        ("Log", "grouped 3"),
        ("Retries (1)", "KeyError"),
        ("What the model saw", "scripted"),
        ("1. Plan", "Before tax"),
    ]:
        expect(tab.unfold(fold)).to_contain_text(content)


def test_a_reload_loses_nothing_before_or_during_an_analysis(tab, model):
    code, release = held(script(TOTALS))
    model.will_say(plan(), code, ANSWER)
    begin(tab)
    tab.label("What the model sees of owner").select_option("excluded")
    tab.label("Question").fill("哪个地区最高？")
    tab.page.reload()
    expect(tab.label("What the model sees of owner")).to_have_value("excluded")
    tab.label("Question").press("Enter")

    tab.shows("Write", within="[aria-current=step]")
    tab.label("Ask a follow-up question").fill("And least?")
    tab.page.reload()
    tab.shows("Write", within="[aria-current=step]")
    tab.shows("哪个地区最高？", "Add up revenue by region", within=".turn")
    release.set()
    tab.shows("EMEA leads with 1,500.5.", within=".prose")
    assert len(model.requests) == 3

    model.will_say(plan(), script(TOTALS), "APAC sold less than 1,500.5.")
    tab.button("Ask").click()
    answers = ["EMEA leads with 1,500.5.", "APAC sold less than 1,500.5."]
    expect(tab.find(".prose")).to_have_text(answers)
    assert "And least?" in model.heard
    assert "owner" not in model.heard


def test_markup_in_a_cell_a_file_name_and_a_models_reply_is_text(tab, model, agent):
    remote = f"{agent.application.url}/pixel.png"
    reply = f"""{MARKUP}

![chart]({remote}) [click](javascript:alert(1)) [more]({remote}) <script>alert(1)</script>
[the table](totals.csv)

| a | b |
|---|---|
| <i>c</i> | `d` |"""
    model.will_say(plan(steps=[MARKUP]), script(TOTALS), reply)
    begin(tab, f"{MARKUP}.csv", f"region,revenue,{MARKUP}\n{MARKUP},1,a\nb,2,c\n".encode())
    tab.shows(f"{MARKUP}.csv", within=".dataset h2")
    tab.page.get_by_role("tab", name="First rows").click()
    tab.shows(MARKUP, within=".data thead")
    tab.shows(MARKUP, within=".data tbody")
    ask(tab, MARKUP)

    tab.shows(MARKUP, "<script>alert(1)</script>", "Image not loaded: chart", within=".prose")
    expect(tab.find(".prose img, .prose script")).to_have_count(0)
    expect(tab.find(".prose td")).to_have_text(["<i>c</i>", "d"])
    expect(tab.find(".prose a")).to_have_text(["the table"])
    assert tab.download(tab.link("the table"))[0] == "totals.csv"
    for place in (".question", ".file tbody", ".list-panel"):
        tab.shows(MARKUP, within=place)
    expect(tab.unfold("Plan")).to_contain_text(MARKUP)


def workbook(sheets):
    """An xlsx file of text cells."""
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def relationships(kind, targets):
        links = "".join(
            f'<Relationship Id="{target}" Type="{kinds}/{kind}" Target="{target}"/>'
            for target in targets
        )
        return f"<Relationships>{links}</Relationships>"

    content, parts = io.BytesIO(), {name: f"worksheets/{name}.xml" for name in sheets}
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("_rels/.rels", relationships("officeDocument", ["xl/workbook.xml"]))
        archive.writestr("xl/_rels/workbook.xml.rels", relationships("worksheet", parts.values()))
        listed = "".join(f'<sheet name="{name}" r:id="{part}"/>' for name, part in parts.items())
        book = f'<workbook xmlns="{main}" xmlns:r="{kinds}"><sheets>{listed}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        for name, rows in sheets.items():
            cell = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f'<worksheet xmlns="{main}"><sheetData>{data}</sheetData></worksheet>'
            archive.writestr(f"xl/{parts[name]}", sheet)
    return content.getvalue()


def test_the_sheet_and_header_that_were_chosen_are_analysed_once_the_plan_is_approved(tab, model):
    sheets = {
        "Staff": [["name", "salary"], ["Ada", "1"], ["Bo", "2"]],
        "Sales": [["draft", "copy"], ["region", "revenue"], ["EMEA", "1500.5"], ["APAC", "8"]],
    }
    model.will_say(plan(), script(TOTALS), ANSWER)
    begin(tab, "book.xlsx", workbook(sheets))
    tab.label("Sheet").select_option("Sales")
    tab.shows("EMEA", within=".columns")
    tab.label("Header row").fill("1")
    tab.label("Header row").press("Enter")
    expect(tab.find(".columns .name")).to_have_text(["draft", "copy"])
    tab.label("What the model sees of copy").select_option("excluded")
    tab.label("Header row").fill("2")
    tab.label("Header row").press("Enter")
    expect(tab.find(".columns .name")).to_have_text(["region", "revenue"])
    tab.shows("above the header", within=".dataset .notice.warning")
    tab.label("Question").fill("Which?")
    tab.page.reload()
    tab.shows("You had hidden copy, and the columns have changed")
    expect(tab.button("Ask")).to_be_disabled()
    tab.button("I have checked").click()
    tab.unfold("Privacy and options")
    tab.label("Let me approve the plan").check()
    ask(tab)

    tab.shows(
        "Carry out a plan", "Add up revenue by region", "book.xlsx · Sales", within=".approval"
    )
    assert len(model.requests) == 1
    tab.button("Approve once").click()
    tab.shows("EMEA leads", within=".prose")
    assert "salary" not in model.heard

    model.will_say(plan())
    tab.page.evaluate("sessionStorage.clear()")
    ask(tab, "And least?")
    tab.shows("Carry out a plan", "And least?", within=".approval")
    tab.button("Stop").click()
    tab.shows("The analysis was stopped.")


def test_a_failure_is_one_sentence_and_the_code_can_be_edited_and_run_again(tab, model, agent):
    model.will_say(plan(), *[script("1 / 0")] * 8)
    tab.go("analyse")
    tab.choose_file("tool.exe", b"MZ")
    tab.shows("This type of file is not accepted")
    begin(tab)
    ask(tab)
    failure = tab.find(".turn [role=alert]")
    expect(failure).to_have_text("The code did not run successfully.Traceback")
    expect(tab.unfold("Traceback")).to_contain_text("ZeroDivisionError")

    model.will_say(ANSWER)
    tab.button("Edit the code").click()
    area = tab.find(".editor textarea")
    area.fill(area.input_value().replace("1 / 0", TOTALS))
    tab.button("Run this code").click()
    tab.shows("EMEA leads", within=".prose")

    model.will_say(Raw(401, "no such key"))
    tab.button("Run again").last.click()
    expect(failure.last).to_contain_text("The model did not give a usable reply.")

    code, release = held(script(TOTALS))
    model.will_say(plan(), code)
    tab.button("Run again").last.click()
    tab.shows("Write", within="[aria-current=step]")
    tab.button("Stop").click()
    tab.shows("The analysis was stopped.")
    release.set()

    tab.button("Delete the conversation").click()
    tab.button("Delete the conversation", tab.find("dialog")).click()
    tab.shows("Drop files here")
    assert agent.client.every("/v1/analyses") == []
