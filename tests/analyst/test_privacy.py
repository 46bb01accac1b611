"""A canary in the data, and a script that does all it can to show it."""

import re

import pytest

from harness.model import plan, script

from .desk import ANSWER, TOTALS, errors, unsupported

CANARIES = ["Zq7canary", "金丝雀", "918273645"]
TABLE = "region,revenue,secret,salary\nEMEA,5,Zq7canary,918273645\nAPAC,7,金丝雀,1\n"
SHOWS = "print(df.to_string())\nfirst, second = df.secret\n"
FAILURES = [
    script(SHOWS + "float(first)"),
    script(SHOWS + "raise type(first, (Exception,), {})(f'{second} {df.salary.max()}')"),
    script(SHOWS + "import sys; sys.exit(second)"),
]
SUCCESS = script(
    SHOWS + "df.to_csv(f'output/{first}.csv')\n"
    "save_summary({'top': first, 'pay': df.salary.max(), 'by': df.set_index('secret').revenue})"
)


def with_placeholders(request):
    prompt = request["messages"][-1]["content"]
    top, pay = (re.search(f'"{key}":"(.*?)"', prompt)[1] for key in ("top", "pay"))
    return f"{top} earns {pay}."


@pytest.mark.parametrize(
    "privacy", [{"schema_only": True}, {"masked_columns": ["secret", "salary"]}]
)
def test_no_hidden_value_reaches_the_model(desk, privacy):
    files = [desk.upload(TABLE)["id"]]
    analysis = desk.ask(plan(), *FAILURES, SUCCESS, with_placeholders, files=files, privacy=privacy)
    assert errors(analysis) == ["ValueError", "Zq7canary", "SystemExit"]
    answer = "Zq7canary earns 918273645.\n\nAlso computed:\n\n- by Zq7canary: 5\n- by 金丝雀: 7"
    assert (analysis["answer"], unsupported(analysis)) == (answer, [])
    assert "could not convert string to float" in desk.model.last_turn(2)
    assert ("EMEA" in desk.model.heard) == ("masked_columns" in privacy)
    heard = desk.model.heard

    # A follow-up inherits the privacy, and must not bring the answer back either.
    desk.ask(plan(), SUCCESS, with_placeholders, conversation=analysis["conversation"])
    assert [canary for canary in CANARIES if canary in heard + desk.model.heard] == []


def test_without_privacy_the_same_script_does_show_them(desk):
    desk.ask(plan(), *FAILURES, SUCCESS, "Done.", files=[desk.upload(TABLE)["id"]])
    assert all(canary in desk.model.last_turn(2) for canary in CANARIES)


def test_an_excluded_column_is_absent_from_the_sandbox_too(desk):
    searches = script("""
import os
names = os.listdir("input")
save_summary({"files": names, "columns": list(df), "all": df.to_csv()})""")
    privacy = {"excluded_columns": ["secret", "salary"]}
    analysis = desk.ask(
        plan(), searches, "Done.", files=[desk.upload(TABLE)["id"]], privacy=privacy
    )
    assert analysis["summary"]["files"] == ["sales.clean.parquet"]
    assert analysis["summary"]["columns"] == ["region", "revenue"]
    assert analysis["excluded_columns"] == ["secret", "salary"]
    assert [canary for canary in CANARIES if canary in desk.model.heard + str(analysis)] == []


@pytest.mark.parametrize(("rows", "seen"), [(0, []), (1, ["Ada"]), (3, ["Ada", "Bo", "Cy"])])
def test_the_model_sees_the_chosen_number_of_rows(desk, rows, seen):
    desk.ask(plan(), TOTALS, ANSWER, privacy={"sample_rows": rows})
    assert re.findall(r'"(Ada|Bo|Cy|Di)"', desk.model.last_turn(0)) == seen


@pytest.mark.parametrize("setting", ["masked_columns", "excluded_columns"])
def test_a_misspelt_column_stops_everything(desk, setting):
    analysis = desk.ask(privacy={setting: ["ownr"]}, status="failed")
    assert '"ownr"' in analysis["error"]["message"]
    assert desk.model.requests == []


def test_a_mask_covers_each_spelling_of_its_column(desk):
    files = [
        desk.upload("region,revenue,pay,pay\nEMEA,5,Zq7canary,金丝雀\nAPAC,6,a,b\n")["id"],
        desk.upload("region,PAY\nEMEA,918273645\n")["id"],
    ]
    counts = script("summary = {'rows': len(df1)}")
    desk.ask(plan(), counts, "Done.", files=files, privacy={"masked_columns": ["Pay"]})
    assert [canary for canary in CANARIES if canary in desk.model.heard] == []


def test_a_follow_up_that_changes_one_setting_keeps_the_others(desk):
    first = desk.ask(plan(), TOTALS, ANSWER, privacy={"excluded_columns": ["owner"]})
    asked = {"conversation": first["conversation"], "privacy": {"sample_rows": 1}}
    second = desk.ask(plan(), TOTALS, ANSWER, **asked)
    assert second["privacy"] == first["privacy"] | {"sample_rows": 1}
    assert "Ada" not in desk.model.heard


def test_erasing_a_user_takes_their_analyses(desk):
    desk.client.params = {"user": "ada"}
    path = f"/v1/analyses/{desk.ask(plan(), TOTALS, ANSWER)['id']}"
    desk.client.params = {}
    assert desk.client.delete("/v1/users/ada").json()["analyses"] == 1
    assert desk.client.get(path, params={"user": "ada"}).status_code == 404
