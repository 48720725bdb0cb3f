"""Each server's own types, beyond those that the contract asks of every engine."""

import pyarrow as pa
import pytest

from leadline.core.errors import InvalidQuery
from tests.support.bare import fetch, new_name, stream

POSTGRES = {
    "1 / 3.0": "0.33333333333333333333",
    "9007199254740993::numeric": 9007199254740993,
    "1e40 + 0.5": "1" + "0" * 40 + ".5",
    "1234567890.5::numeric(65, 30)": "1234567890.5" + "0" * 27,
    "1200::numeric(3, -2)": 1200,
    "'NaN'::numeric(4, 1)": "NaN",
    "'-Infinity'::numeric": "-Infinity",
    "0.1::real": 0.1,
    "0.1::float8 + 0.2::float8": 0.30000000000000004,
    "'infinity'::date": "infinity",
    "DATE '0044-03-15 BC'": "0044-03-15 BC",
    "TIME '24:00'": "24:00:00",
    "TIMETZ '10:00+05:30'": "10:00:00+05:30",
    "TIMESTAMPTZ '1850-01-01 12:00+00'": "1850-01-01T07:03:58-04:56:02",
    "INTERVAL '-1 year 2 months -3 days 100:05:06.000007'": "P-10M-3DT100H5M6.000007S",
    "INTERVAL '1 day -1 second'": "P1DT-1S",
    "INTERVAL '0'": "PT0S",
    "ARRAY[1.5, NULL, 0.25]": ["1.50", None, "0.25"],
    "ARRAY[[1, 2], [3, 4]]": [[1, 2], [3, 4]],
    "ARRAY['a,b', 'NULL', NULL, '\"', '']": ["a,b", "NULL", None, '"', ""],
    "ARRAY[true, false]": [True, False],
    "ARRAY[DATE '2024-02-29']": ["2024-02-29"],
    "'{}'::int[]": [],
    "NULL::int[]": None,
    "'{\"n\": 0.10000000000000000001}'::jsonb": '{"n": 0.10000000000000000001}',
    "(-1234567.89)::money": "-1234567.89",
    "ARRAY[0.5::numeric::money]": ["0.50"],
    "int4range(1, 5)": "[1,5)",
}
MYSQL = {
    "1 / 3": "0.3333",
    "CAST(1234567890.5 AS DECIMAL(65, 30))": "1234567890.5" + "0" * 27,
    "CAST(REPEAT('9', 60) AS DECIMAL(65))": "9" * 60,
    "18446744073709551615": 18446744073709551615,
    "0.1e0 + 0.2e0": 0.30000000000000004,
    "CAST('0000-00-00' AS DATE)": "0000-00-00",
    "TIME '10:30:00.000001'": "10:30:00.000001",
    "TIMEDIFF('2024-01-01 00:00:00', '2024-01-03 00:00:00')": "-48:00:00",
    "UNHEX('00ff')": "\\x00ff",
    "CONCAT('😀', '')": "😀",
    "NULL": None,
}
TRINO = {
    "DECIMAL '99999999999999999999999999999999999.999'": "99999999999999999999999999999999999.999",
    "REAL '0.1'": 0.1,
    "nan()": "NaN",
    "TIMESTAMP '2024-07-01 12:00:00 Europe/Rome'": "2024-07-01T12:00:00+02:00",
    "from_unixtime(1729992600, 'Europe/Rome')": "2024-10-27 02:30:00.000 Europe/Rome",
    "TIMESTAMP '2024-01-01 00:00:00.123456789'": "2024-01-01 00:00:00.123456789",
    "TIMESTAMP '2024-01-01 00:00:00.123456000'": "2024-01-01T00:00:00.123456",
    "INTERVAL '-14' MONTH": "P-14M",
    "INTERVAL -'3 04:05:06.7' DAY TO SECOND": "P-3DT-4H-5M-6.7S",
    "X'00ff'": "\\x00ff",
    "MAP(ARRAY[1, 2], ARRAY[ARRAY[0.10], NULL])": {"1": ["0.10"], "2": None},
    "CAST(ROW(1, DATE '2024-02-29') AS ROW(n int, day date))": {"n": 1, "day": "2024-02-29"},
    "ARRAY[ROW(true, 'a'), NULL]": [{"field": True, "field_2": "a"}, None],
    "CAST(NULL AS MAP(varchar, int))": None,
}
CLICKHOUSE = {
    "toDateTime('2024-07-01 12:00:00')": "2024-07-01T12:00:00+02:00",
    "toDateTime64('2024-07-01 12:00:00.5', 1, 'Asia/Tokyo')": "2024-07-01T12:00:00.500000+09:00",
    "fromUnixTimestamp64Nano(123456789, 'UTC')": "1970-01-01T00:00:00.123456789+00:00",
    "toDate32('1950-02-28')": "1950-02-28",
    "CAST('b' AS Enum('a' = 1, 'b' = 2))": "b",
    "toUInt64(18446744073709551615)": 18446744073709551615,
    "toInt128('-99999999999999999999')": "-99999999999999999999",
    f"toUInt256('{'9' * 60}')": "9" * 60,
    f"toDecimal128('{'9' * 35}.999', 3)": "9" * 35 + ".999",
    "toDecimal256('0.10', 2)": "0.10",
    "toFloat32(0.1)": 0.1,
    "toFixedString('FR', 3)": "FR",
    "toFixedString(unhex('ff00'), 2)": "\\xff00",
    "toLowCardinality(toNullable('x'))": "x",
    "toIPv4('127.0.0.1')": "127.0.0.1",
    "INTERVAL 2 QUARTER": "P6M",
    "map(1, [toDate('2024-02-29')])": {"1": ["2024-02-29"]},
    "CAST((1, 'a') AS Tuple(n Int8, s String))": {"n": 1, "s": "a"},
    "CAST([(1, 'a')] AS Nested(n Int8, s String))": [{"n": 1, "s": "a"}],
    "[(true, NULL)]": [{"field": True, "field_2": None}],
    "CAST(3 AS SimpleAggregateFunction(sum, Int64))": 3,
    """CAST('{"a": {"b": 1}}' AS JSON)""": '{"a": {"b": 1}}',
    "CAST(7 AS Dynamic)": "7",
}
SPARK = {
    f"{'9' * 35}.999BD": "9" * 35 + ".999",
    "FLOAT(0.1)": 0.1,
    "TIMESTAMP '2024-07-01 12:00:00'": "2024-07-01T12:00:00+05:30",
    "TIMESTAMP_NTZ '2024-07-01 12:00:00'": "2024-07-01T12:00:00",
    "INTERVAL '-14' MONTH": "P-14M",
    "INTERVAL '3 04:05:06.7' DAY TO SECOND": "PT76H5M6.7S",
    "X'00ff'": "\\x00ff",
    "map(1, array(TIMESTAMP '2024-07-01'))": {"1": ["2024-07-01T00:00:00+05:30"]},
    "named_struct('n', 1, 'day', DATE '2024-02-29')": {"n": 1, "day": "2024-02-29"},
    "array(parse_json('[0.10]'), NULL)": '["[0.10]", null]',
    "'${env:HOME}'": "${env:HOME}",
    "NULL": None,
}


@pytest.mark.parametrize(
    ("engine", "path", "expected"),
    [
        ("postgres", "postgres?options=-cTimeZone%3DAmerica/New_York", POSTGRES),
        ("mysql", "", MYSQL),
        ("trino", "", TRINO),
        ("clickhouse", "?timezone=Europe/Rome", CLICKHOUSE),
        ("spark", "default;timezone=GMT+05:30", SPARK),
    ],
    ids=["postgres", "mysql", "trino", "clickhouse", "spark"],
)
def test_values_are_exact(request, opened, engine, path, expected):
    source = opened(request.getfixturevalue(engine).url(path))

    [row] = fetch(source, f"SELECT {', '.join(expected)}")

    assert dict(zip(expected, row, strict=True)) == expected


def test_a_mysql_bit_has_its_value_whether_stored_or_computed(mysql, opened):
    script = "CREATE TABLE t (a bit(1), b bit(8));\nINSERT INTO t VALUES (1, 49)"
    source = opened(mysql.create(new_name(), script))

    for columns in ("a, b", "MAX(a), MAX(b)", "IFNULL(a, a), IFNULL(b, b)", "MAX(a) OVER (), b"):
        assert fetch(source, f"SELECT {columns} FROM t") == [[1, 49]]
    if mysql.is_mariadb:
        # It comes as the byte 49, which is also the digit 1.
        with pytest.raises(InvalidQuery, match="two readings"):
            fetch(source, "SELECT MAX(b) OVER () FROM t")


def test_an_undeclared_decimal_is_as_wide_as_its_last_row_needs(postgres, opened):
    sql = "SELECT CASE n WHEN 40000 THEN -0.125 ELSE n END FROM generate_series(1, 40000) n"

    first, last = stream(opened(postgres.url("postgres")), sql)

    assert first.schema.types == last.schema.types == [pa.decimal128(38, 3)]
    assert (str(first[0][0]), str(last[0][-1])) == ("1.000", "-0.125")


def test_a_late_value_that_no_type_holds_is_kept_as_text(postgres, opened):
    sql = """SELECT CASE n WHEN 40000 THEN 'infinity' ELSE DATE '2024-02-29' END
             FROM generate_series(1, 40000) n"""

    rows = fetch(opened(postgres.url("postgres")), sql)

    assert rows == [["2024-02-29"]] * 39_999 + [["infinity"]]


def test_postgres_arrays_of_different_depths_are_kept_as_text(postgres, opened):
    rows = fetch(opened(postgres.url("postgres")), "VALUES (ARRAY[1]), (ARRAY[[2]])")

    assert rows == [['["1"]'], ['[["2"]]']]
