"""What pandas 3 would silently get wrong in code written for pandas 2."""

import pytest

START = """import warnings, pandas as pd
warnings.filterwarnings("ignore")
df = pd.DataFrame({"a": [1, None], "t": ["x", "y"]}); mask = df.a > 0
"""


@pytest.mark.parametrize(
    ("line", "working"),
    [
        ("df['a'].fillna(0, inplace=True)", "df['a'] = df['a'].fillna(0)"),
        ("df.a.replace(1, 2, inplace=True)", "df['a'] = df.a.replace(1, 2)"),
        ("df['a'][mask] = 5", "df.loc[mask, 'a'] = 5"),
        ("df[mask]['a'] = 5", "df.loc[mask, 'a'] = 5"),
        ("df['a'].iloc[0] += 5", "df.loc[df.index[0], 'a'] += 5"),
        ("df.loc[0]['a'] = 5", "df.loc[0, 'a'] = 5"),
    ],
)
def test_chained_assignment_is_an_error_with_a_form_that_works(server, line, working):
    error = server.run(START + line)["error"]
    assert (error["name"], error["line"]) == ("ChainedAssignmentError", 4)
    assert error["message"].startswith(f"Line 4, `{line}`,")
    assert error["message"].endswith(f"Write: {working}")
    changed = server.run(f"{START}old = df.copy()\n{working}\ndf.equals(old)")
    assert changed["value"] is False


def test_a_script_started_from_the_shell_gets_both(server):
    script = f"{START}df.t.dtype == object\ndf.a.replace(1, 2, inplace=True)\n"
    result = server.run(f"open('/tmp/s.py', 'w').write({script!r})\n!python -W ignore /tmp/s.py")
    assert "Warning: Line 4 of /tmp/s.py" in result["stderr"]
    assert "ChainedAssignmentError: Line 5 of /tmp/s.py" in result["stderr"]


@pytest.mark.parametrize(
    "test",
    [
        "df['t'].dtype == 'object'",
        "df['t'].dtype != object",
        "df['t'].dtype in ('O', 'category')",
        "(df.dtypes == 'object').any()",
    ],
)
def test_comparing_text_with_object_warns_once(server, test):
    result = server.run(f"{START}for _ in range(3): {test}")
    [warning] = result["stderr"].splitlines()
    assert result["status"] == "success"
    assert warning.startswith("Warning: Line 4,")
    assert "is_string_dtype" in warning


def test_right_code_and_libraries_are_left_alone(server):
    library = "df['a'].fillna(0, inplace=True); df['a'][mask] = 1; df['t'].dtype == object"
    code = f"""{START}
exec(compile({library!r}, pd.__path__[0] + "/../library.py", "exec"))
df["a"].dtype == object
df["t"].dtype in ("object", "str")
column = df["a"]; column[mask] = 2; column.fillna(0, inplace=True)
assert df["a"].fillna(0, inplace=True).tolist() == [1, 0]
df.fillna({{"a": 0}}, inplace=True); df.loc[mask, "a"] = 3
df.describe(include="all"), df.merge(df.astype(object), on="t"), pd.get_dummies(df)
df.dtypes.to_dict(), df.astype(object).equals(df)
"""
    result = server.run(code)
    assert (result["status"], result["stderr"]) == ("success", "")
