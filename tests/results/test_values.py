import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from leadline.core.deadline import Deadline
from leadline.core.display import as_in_tables, cell_text, column_texts, table_texts
from leadline.core.policy import Storage
from leadline.core.values import as_text, jsonable, rows_of
from leadline.results import ResultStore
from leadline.sources.duckdb_engine import DuckDBEngine

ID = "0f8fad5b-d9cb-469f-a165-70867728950e"
CASES = {
    "0.10::DECIMAL(9,2)": "0.10",
    "0.0000001::DECIMAL(18,9)": "0.000000100",
    f"'{ID}'::UUID": ID,
    "9007199254740993": 9007199254740993,
    "18446744073709551615::UBIGINT": 18446744073709551615,
    "42::HUGEINT": 42,
    f"{2**127 - 1}::HUGEINT": str(2**127 - 1),
    "0.1::FLOAT": 0.1,
    "'nan'::DOUBLE": "NaN",
    "'-inf'::DOUBLE": "-Infinity",
    "true": True,
    "NULL": None,
    "'\\x00\\xFF'::BLOB": "\\x00ff",
    "DATE '2024-02-29'": "2024-02-29",
    "DATE '12000-01-01'": "12000-01-01",
    "DATE 'infinity'": "infinity",
    "TIMESTAMP '-infinity'": "-infinity",
    "TIMESTAMP '2024-01-02 03:04:05.5'": "2024-01-02T03:04:05.500000",
    "TIMESTAMP_S '2024-01-02 03:04:05'": "2024-01-02T03:04:05",
    "TIMESTAMP_NS '2024-01-02 03:04:05.123456789'": "2024-01-02T03:04:05.123456789",
    "TIME '24:00:00'": "24:00:00",
    "INTERVAL '14 months 2 days 01:00:03.5'": "P14M2DT1H3.5S",
    "-INTERVAL 90 SECONDS": "PT-1M-30S",
    "INTERVAL 0 DAYS": "PT0S",
    "'b'::ENUM('a', 'b')": "b",
    "[0.10, NULL]": ["0.10", None],
    "[1, 2]::INTEGER[2]": [1, 2],
    "{'day': DATE 'infinity', 'tags': ['a']}": {"day": "infinity", "tags": ["a"]},
    "MAP {DATE '2024-01-01': [1]}": {"2024-01-01": [1]},
    "MAP {[1]: 2}": {"[1]": 2},
    "[INTERVAL 1 DAY]": '["P1D"]',
}


@pytest.fixture(scope="module")
def engine():
    return DuckDBEngine(None)


@pytest.mark.parametrize("inline_rows", [20, 0], ids=["in memory", "in Parquet"])
@pytest.mark.parametrize(("expression", "expected"), CASES.items())
def test_values_reach_json_exactly(engine, home, expression, expected, inline_rows):
    query = f"SELECT * FROM (VALUES (NULL), ({expression}), (NULL))"
    store = ResultStore(home, Storage())
    result = store.save(engine.run(query, Deadline(60)), inline_rows=inline_rows)
    written = json.dumps(jsonable(rows_of(result.head)), allow_nan=False)
    assert written == json.dumps([[None], [expected], [None]])
    assert jsonable(rows_of(result.head.slice(1))) == [[expected], [None]]


def test_a_zoned_time_keeps_its_instant_and_offset():
    instant = datetime(2024, 7, 1, 12, tzinfo=UTC)
    for unit in ("us", "ns"):
        table = pa.table({"at": pa.array([instant], pa.timestamp(unit, "Asia/Tokyo"))})
        [(value,)] = rows_of(table)
        assert type(value) is datetime
        assert jsonable(value) == "2024-07-01T21:00:00+09:00"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "NULL"),
        ('say "é"', 'say "é"'),
        (False, "false"),
        (Decimal("1E+3"), "1000"),
        (UUID(ID), ID),
        (timedelta(days=1, microseconds=5), "PT24H0.000005S"),
        ({"é": [1, None]}, '{"é": [1, null]}'),
    ],
)
def test_text(value, text):
    assert as_text(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.1 + 0.2, "0.3"),
        (12_345_678_901.25, "12345678901.25"),
        (1_234_567_890_123.4502, "1234567890123.45"),
        (1_234_567_890_123.0, "1234567890123"),
        (1e22, "1e+22"),
        (35551.1, "35551.10"),
        (4.5, "4.5"),
        (59.9138688, "59.9138688"),
        (1 / 3, "0.33333"),
        (-1e7 / 3, "-3333333.33"),
        (Decimal("7811.10000000000000"), "7811.10"),
        (Decimal("0.000000120000"), "0.00000012"),
        (Decimal("436.2538461538461538"), "436.25"),
        (Decimal("1.5000"), "1.5000"),
        (Decimal("267.123456789"), "267.12"),
        (Decimal("0.000000001234"), "0.000000001234"),
        (float("nan"), "NaN"),
        (float("-inf"), "-Infinity"),
        (None, "NULL"),
    ],
)
def test_a_shown_float_loses_its_noise_and_keeps_its_cents(value, text):
    assert cell_text(value) == text


def test_the_cents_of_a_column_line_up():
    assert column_texts([35.5, 120.0, 0.25, None]) == ["35.50", "120.00", "0.25", "NULL"]
    assert column_texts([291.909375, 3172.27 / 13]) == ["291.91", "244.02"]
    assert column_texts([237.27581, 3], "AVG(total)") == ["237.28", "3"]
    assert column_texts([237.27581], "longitude") == ["237.27581"]
    assert column_texts([2024.0, 4.5]) == ["2024", "4.5"]


def test_only_amounts_get_commas():
    row = (2024, "2024.10", -35551.1, Decimal("7811.10000000000000"))
    assert table_texts("abcd", [row]) == [["2024", "2024.10", "-35,551.10", "7,811.10"]]
    assert table_texts("abcd", [row], grouped=False)[0][2:] == ["-35551.10", "7811.10"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("It was $35551.1.", "It was $35,551.10."),
        ("35,551.1, or -3.1%", "35,551.10, or -3.10%"),
        ("On average 267.123456789", "On average 267.12"),
        ("Version 1.50 on 3.1.2024: 35.551,10, about 267.1", None),
    ],
)
def test_a_sentence_writes_its_amounts_as_the_table_does(written, shown):
    rows = [("1.50", 35551.1, 267.1234567891, 1.5), ("b", -3.1, None, 2.5)]
    assert as_in_tables(written, [("abcd", rows)]) == (shown or written)
