"""The last expression comes back as strict JSON of bounded size."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

STANDARD = "import collections, dataclasses, datetime as dt, decimal, enum, pathlib\n"
SCIENTIFIC = "import numpy as np, pandas as pd\n"

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=20,
)


def run(server, code):
    result = server.run(code)
    assert (result["status"], result["stderr"]) == ("success", ""), result
    return result


def assert_whole(server, code, expected):
    result = run(server, code)
    # As text, so that 1, 1.0 and True differ.
    assert json.dumps(result["value"], sort_keys=True) == json.dumps(expected, sort_keys=True)
    assert result["truncated"] == []


def shortened(server, code):
    result = run(server, code)
    assert result["truncated"] == ["value"]
    text = json.dumps(result["value"], ensure_ascii=False, separators=(",", ":"))
    assert len(text.encode()) <= result["limits"]["output_kib"] * 1024
    return result["value"]


@given(json_values)
def test_json_values_arrive_unchanged(server, value):
    assert_whole(server, repr(value), value)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 1", None),
        ("if True:\n    5", None),
        ("[float('nan'), float('inf'), -float('inf')]", [None] * 3),
        ("2**70, -(7**3000)", [2**70, -(7**3000)]),
        ("10**5000 + 1", "1" + "0" * 4999 + "1"),
        ("decimal.Decimal('1.10'), decimal.Decimal('NaN')", [1.1, None]),
        ("decimal.Decimal('1e999')", "1E+999"),
        ("dt.date(2024, 6, 15), dt.time(8, 30)", ["2024-06-15", "08:30:00"]),
        ("dt.datetime(2024, 6, 15, tzinfo=dt.UTC)", "2024-06-15T00:00:00+00:00"),
        ("dt.timedelta(1, 3690.5), -dt.timedelta(0, 10)", ["P1DT1H1M30.5S", "-P0DT0H0M10S"]),
        ("{3, 1, 2}, range(2), collections.deque('a')", [[1, 2, 3], [0, 1], ["a"]]),
        ("collections.Counter('aab')", {"a": 2, "b": 1}),
        ("dataclasses.make_dataclass('P', ['x', 'y'])(1, (2,))", {"x": 1, "y": [2]}),
        ("enum.Enum('Colour', {'RED': 'red'}).RED, pathlib.Path('a/b')", ["red", "a/b"]),
        ("'é'.encode(), b'\\xff'", ["é", "b'\\xff'"]),
        ("{'\\ud800': 'a\\udfff'}", {"\ufffd": "a\ufffd"}),
        ("{None: 0, (1, 'a'): 1, dt.date.min: 2}", {"null": 0, '[1,"a"]': 1, "0001-01-01": 2}),
        ("{1: 'number', '1': 'text'}", {"1": "number", "1 (2)": "text"}),
        ("x = [1]\nx.append(x)\nx", [1, "<circular reference>"]),
        ("x = [1]\n[x, x]", [[1], [1]]),
        ("1 + 2j, int", ["(1+2j)", "<class 'int'>"]),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, str) else "",
)
def test_standard_values(server, code, expected):
    assert_whole(server, STANDARD + code, expected)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pd.NA, pd.NaT, np.nan, np.datetime64('NaT', 's'), np.ma.masked", [None] * 5),
        ("np.uint64(2**64 - 1), np.float32(0.1), np.True_", [2**64 - 1, 0.1, True]),
        ("np.array([[1, np.inf]]), np.array(5), np.array(['a'])", [[[1.0, None]], 5, ["a"]]),
        ("np.ma.array([1, 2], mask=[0, 1]), np.matrix([[1]])", [[1, None], [[1]]]),
        ("np.array([(1, 2.5)], dtype=[('a', int), ('b', float)])", [{"a": 1, "b": 2.5}]),
        ("np.array(['2024-06-15'], dtype='datetime64[ns]')", ["2024-06-15T00:00:00"]),
        ("pd.Timestamp('2024-06-15'), pd.Period('2024Q2')", ["2024-06-15T00:00:00", "2024Q2"]),
        ("pd.Timedelta('90min'), np.timedelta64(90, 'm')", ["P0DT1H30M0S"] * 2),
        ("{np.int64(1): np.str_('a')}", {"1": "a"}),
        ("pd.Series(['东', '西', '东']).value_counts()", {"东": 2, "西": 1}),
        ("pd.Series(['a', None]).unique(), pd.Index([1])", [["a", None], [1]]),
        (
            "pd.DataFrame({'n': [2**60, 2], 'x': [0.5, None]}, index=['a', 'b'])",
            {
                "shape": [2, 2],
                "columns": ["n", "x"],
                "index": ["a", "b"],
                "data": [[2**60, 0.5], [2, None]],
            },
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_scientific_values(server, code, expected):
    assert_whole(server, SCIENTIFIC + code, expected)


def test_300_kb_arrive_whole(server):
    assert_whole(server, "list(range(55_000))", list(range(55_000)))


@pytest.mark.parametrize("character", ["x", "销", "\0"])
def test_long_text_keeps_its_start(server, character):
    value = shortened(server, f"{character!r} * 20_000_000")
    assert value.startswith(character * 100_000)
    assert value.endswith("…")


@pytest.mark.parametrize(
    "code",
    [
        "range(10**15)",
        "['x' * 1000] * 10**7",
        "x = [0]\nfor _ in range(60):\n    x = [x, x]\nx",
        "import numpy as np\nnp.broadcast_to(1.5, (10**6, 10**6))",
        "[0, {str(n): n for n in range(300_000)}]",
    ],
)
def test_vast_value_is_cut_without_being_built(server, code):
    assert len(shortened(server, code)) > 0


def test_vast_integer_is_described_rather_than_cut(server):
    assert shortened(server, "1 << 10**8") == "<int of 100000001 bits>"


def test_large_table_keeps_its_shape_and_first_rows(server):
    table = shortened(server, SCIENTIFIC + "pd.DataFrame({'n': range(10**6)})")
    assert table["shape"] == [10**6, 1]
    assert table["data"] == [[n] for n in range(1000)]


def test_nesting_stops_at_64_levels(server):
    value = shortened(server, "x = []\nfor _ in range(5000):\n    x = [x]\nx")
    for _ in range(64):
        (value,) = value
    assert value == "<nested too deeply>"


@pytest.mark.parametrize(
    "body", ["raise SystemExit(3)", "return 5", "return repr(self)", "while True: pass"]
)
def test_broken_repr_spoils_only_its_own_part(server, body):
    code = f"class Odd:\n    def __repr__(self):\n        {body}\n[1, Odd(), 2]"
    first, odd, last = run(server, code)["value"]
    assert (first, last) == (1, 2)
    assert odd.startswith("<__main__.Odd object")


def test_long_repr_is_cut(server):
    code = "class Long:\n    def __repr__(self):\n        return 'x' * 10**7\nLong()"
    assert len(shortened(server, code)) == 10_000


def test_container_that_fails_midway_becomes_its_repr(server):
    code = "class Odd(list):\n    def __iter__(self):\n        yield 1\n        1 / 0\n[Odd(), 2]"
    assert_whole(server, code, ["[]", 2])
