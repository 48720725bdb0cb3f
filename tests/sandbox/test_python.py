import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import Cancelled, QueryFailed, QueryTimedOut, Refused
from leadline.sandbox import Sandbox

ROWS = [
    {"region": "north", "cost": Decimal("0.10"), "day": date(2024, 5, 1), "id": UUID(int=1)},
    {"region": "south", "cost": Decimal("0.20"), "day": date(2024, 5, 3), "id": UUID(int=2)},
]


@pytest.fixture(scope="module")
def sandbox():
    opened = Sandbox()
    yield opened
    opened.close()


@pytest.fixture
def run(sandbox):
    def run(code, *, tables=None, sql=lambda query: ROWS, deadline=None):
        tables = tables or {"rows": lambda: ROWS}
        table = sandbox.run(code, tables=tables, sql=sql, deadline=deadline or Deadline(60))
        return table.to_pydict()

    return run


@pytest.mark.parametrize(
    ("code", "table"),
    [
        ('sum(r["cost"] for r in rows)  # all regions', {"value": [Decimal("0.30")]}),
        ("result = 0", {"value": [0]}),
        ("result = 1\nprint('done')", {"value": [1]}),
        ("print(6 * 7)", {"value": [42]}),
        ("print(rows[0]['cost'])", {"value": [Decimal("0.10")]}),
        ("print('007')\nprint('1,5')", {"value": ["007", "1,5"]}),
        ("[]", {"value": []}),
        ("{r['region'] for r in rows}", {"value": ["north", "south"]}),
        ("(rows[1]['day'] - rows[0]['day']).days", {"value": [2]}),
        ("rows[0]['id']", {"value": [str(UUID(int=1))]}),
        ("{'low': 1, 'high': 2.5}", {"low": [1], "high": [2.5]}),
        ("{'a': [1, 2], 'b': [3, 4]}", {"a": [1, 2], "b": [3, 4]}),
        ("[dict(a=1), dict(b='x')]", {"a": [1, None], "b": [None, "x"]}),
        ("[(1, 'a'), (2,)]", {"column_1": [1, 2], "column_2": ["a", None]}),
        ("1, 'a'", {"column_1": [1], "column_2": ["a"]}),
        ("{r['region']: {'n': 1} for r in rows}", {"key": ["north", "south"], "n": [1, 1]}),
        ("[2 ** 70, 1]", {"value": [Decimal(2**70), Decimal(1)]}),
        ("[rows[0]['cost'], 1.5]", {"value": [Decimal("0.10"), Decimal("1.5")]}),
        ("[1, 'a', None, [2]]", {"value": ["1", "a", None, "[2]"]}),
        ('rows = rows[:1]\nf"{rows[0]["region"]}"', {"value": ["north"]}),
        ("import time\ntime.sleep(1000)\n1", {"value": [1]}),
    ],
)
def test_a_value_becomes_a_table(run, code, table):
    assert run(code) == table


def test_rows_keep_their_columns(run):
    assert list(run("sql('SELECT 1')")) == ["region", "cost", "day", "id"]


@pytest.mark.parametrize(
    "code",
    [
        "{r['region']: 1 for r in rows}",
        "[{r['region']: 1} for r in rows]",
        "{'all': {r['region']: 1 for r in rows}}",
    ],
)
def test_a_stored_value_never_becomes_a_column_name(run, code):
    table = run(code)

    assert "north" not in table
    assert "north" in str(list(table.values()))


def test_only_the_tables_that_the_code_reads_are_loaded_and_only_once(run):
    loaded = []
    tables = {name: lambda name=name: loaded.append(name) or ROWS for name in ("r1", "r2")}
    code = "def size():\n    return len(r1)  # not r2\nsize() + len(r1) + len(sql('FROM r2'))"

    assert run(code, tables=tables) == {"value": [6]}
    assert loaded == ["r1"]


def test_code_cannot_swallow_a_refusal(run):
    def refuse(query):
        raise Refused(f"No: {query}", rule="denied-table")

    with pytest.raises(Refused, match="No: FROM salaries"):
        run("try:\n    sql('FROM salaries')\nexcept Exception:\n    pass\n1", sql=refuse)


@pytest.mark.parametrize(
    ("code", "problem", "remedy"),
    [
        ("x = 1\nimport pandas as pd", "line 2", "lists of dicts"),
        ("x = 1\n\nx / 0", "line 3: ZeroDivisionError", "Correct"),
        ("x = (", "SyntaxError", "Correct"),
        ("df", "NameError", "rows, sql"),
        ("rows.groupby('region')", "AttributeError", "list of dicts"),
        ("sql(1)", "one query", "Correct"),
        ("x = 1", "no value", "`result`"),
        ("len", "not data", "a number"),
        ("#" * 200_000, "characters", "by name"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_its_line_and_a_remedy(run, code, problem, remedy):
    with pytest.raises(QueryFailed, match=problem) as raised:
        run(code)

    assert remedy in raised.value.remedy


@pytest.mark.parametrize(
    "code",
    [
        "'x' * 10**10",
        "x = []\nwhile True:\n    x.append('y' * 10**7 + str(len(x)))",
        "def f():\n    return f()\nf()",
        "while True:\n    print('x' * 1000)",
        "x = 'x' * 10**6\n[x] * 10**5",
        "x = [1]\nfor _ in range(60):\n    x = [x, x]\nx",
        "7 ** 100_000",
        "while True:\n    sql('SELECT 1')",
    ],
)
def test_a_bomb_ends_cleanly_and_the_next_run_works(run, code):
    with pytest.raises(QueryFailed):
        run(code)

    assert run("1 + 1") == {"value": [2]}


def test_files_and_the_environment_are_out_of_reach(run, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "canary")
    secret = tmp_path / "secret.txt"
    secret.write_text("canary")

    for code in (
        f"open({str(secret)!r}).read()",
        f"from pathlib import Path\nPath({str(secret)!r}).write_text('changed')",
        "import os\nos.environ['CANARY']",
    ):
        with pytest.raises(QueryFailed, match="no files, network or environment"):
            run(code)
    assert secret.read_text() == "canary"


def test_an_endless_loop_times_out(run):
    code = "while True:\n    try:\n        pass\n    except BaseException:\n        pass"

    with pytest.raises(QueryTimedOut):
        run(code, deadline=Deadline(0.3))
    assert run("1") == {"value": [1]}


def test_cancelling_stops_a_loop(run):
    cancel = threading.Event()
    threading.Timer(0.2, cancel.set).start()

    with pytest.raises(Cancelled):
        run("while True:\n    pass", deadline=Deadline(500, cancel))
    assert run("1") == {"value": [1]}


def test_runs_share_nothing_even_at_once(run):
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda n: run(f"result = {n}"), range(12)))

    assert tables == [{"value": [n]} for n in range(12)]
    with pytest.raises(QueryFailed, match="NameError"):
        run("result")


def test_an_interval_enters_as_a_timedelta_unless_it_counts_months(run):
    rows = [{"wait": pa.MonthDayNano([0, 3, 3_600 * 10**9]), "term": pa.MonthDayNano([14, 0, 0])}]
    code = "{'hours': rows[0]['wait'].total_seconds() / 3600, 'term': rows[0]['term']}"
    assert run(code, tables={"rows": lambda: rows}) == {"hours": [73.0], "term": ["P14M"]}
