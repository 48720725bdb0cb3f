"""Days and months begin where the server has them, wherever Leadline runs."""

import json
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from leadline import Analyst
from tests.support.bare import fetch, new_name, spelt_for
from tests.support.databases import duckdb_file
from tests.support.servers import MySql

SALES = """
CREATE TABLE sale (shop int, sold {kind}, amount int);
INSERT INTO sale VALUES (1, {0}, 1), (1, {1}, 2), (1, {2}, 40)
"""
MOMENTS = ("2024-02-15 12:00:00", "2024-03-15 12:00:00", "2024-04-01 02:00:00")
JOINED = "FROM sale JOIN shops USING (shop)"


def sales(kind, spell):
    return SALES.format(*map(spell.format, MOMENTS), kind=kind)


@pytest.fixture(scope="module")
def roman_mysql():
    """A server in its machine's zone, which it knows only as CET."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Rome")
        with MySql() as server:
            patch.undo()
            yield server


@pytest.fixture(params=["Asia/Tokyo", "posix", "mysql", "trino", "clickhouse"])
def zoned(request):
    """A URL of the sales, and the offset that its server has in April."""
    name = new_name()
    if request.param == "mysql":
        script = sales("TIMESTAMP", "'{}' - INTERVAL 1 HOUR")
        return request.getfixturevalue("roman_mysql").create(name, script), "+02:00"
    if request.param == "trino":
        script = sales("timestamp(3) with time zone", "TIMESTAMP '{} Asia/Tokyo'")
        return request.getfixturevalue("trino").create(name, script), "+09:00"
    if request.param == "clickhouse":
        script = spelt_for("clickhouse", sales("DateTime", "toDateTime('{}', 'Asia/Tokyo')"))
        url = request.getfixturevalue("clickhouse").create(name, script)
        return f"{url}?timezone=Asia/Tokyo", "+09:00"
    zone, offset = ("UTC-5:30", "+05:30") if request.param == "posix" else (request.param, "+09:00")
    script = f"ALTER DATABASE {name} SET timezone = '{zone}'; SET timezone = '{zone}';"
    script += sales("timestamptz", "'{}'")
    return request.getfixturevalue("postgres").create(name, script), offset


@pytest.fixture
def shops(tmp_path):
    (tmp_path / "shops.csv").write_text("shop,city\n1,Kyoto\n")
    return tmp_path / "shops.csv"


def rows(answer):
    assert answer.status == "answered", answer.text
    return answer.to_dict()["rows"]


def test_a_join_across_sources_stays_in_the_servers_zone(zoned, shops):
    url, offset = zoned

    with Analyst([url, shops]) as analyst:
        april = analyst.sql(f"SELECT SUM(amount) {JOINED} WHERE sold >= '2024-04-01'")
        last = analyst.sql(f"SELECT date_trunc('month', MAX(sold)) {JOINED}")
        [[now]] = rows(analyst.sql("SELECT MAX(sold) FROM sale"))
        [[midnight]] = rows(analyst.sql(f"SELECT TIMESTAMPTZ '2024-04-01' {JOINED} LIMIT 1"))

    assert rows(april) == [[40]]
    assert rows(last) == [[f"2024-04-01T00:00:00{offset}"]]
    assert (now[:10], now[-6:]) == ("2024-04-01", offset)
    assert midnight == f"2024-04-01T00:00:00{offset}"


def test_a_join_of_servers_in_two_zones_says_so(postgres, roman_mysql):
    one = postgres.create(new_name(), sales("timestamptz", "'{}'"))
    two = roman_mysql.create(new_name(), sales("TIMESTAMP", "'{}'"))
    joined = "SELECT MAX(a.{0}), MAX(b.{0}) FROM one.public.sale a JOIN two.sale b USING (amount)"

    with Analyst({"one": one, "two": two}) as analyst:
        both, single = (analyst.sql(joined.format(name)).to_dict() for name in ("sold", "shop"))

    assert "time_zones" in [note["kind"] for note in both["warnings"]]
    assert "time_zones" not in [note["kind"] for note in single["warnings"]]


def test_instants_are_shown_in_the_servers_zone_everywhere(postgres, tmp_path):
    name = new_name()
    script = f"ALTER DATABASE {name} SET timezone = 'Asia/Tokyo';" + sales("timestamptz", "'{}+09'")
    sql = "SELECT date_trunc('month', sold) AS month, SUM(amount) FROM sale GROUP BY 1 ORDER BY 1"

    with Analyst(postgres.create(name, script)) as analyst:
        answer = analyst.sql(sql)
        for suffix in ("csv", "json", "parquet"):
            answer.save(tmp_path / f"months.{suffix}")
        chart = answer.chart()

    months = [f"2024-0{n}-01T00:00:00+09:00" for n in (2, 3, 4)]
    assert [month for month, _ in rows(answer)] == months
    assert months[0] in (tmp_path / "months.csv").read_text()
    assert months[0] in (tmp_path / "months.json").read_text()
    assert pq.read_table(tmp_path / "months.parquet")[0][0].as_py().isoformat() == months[0]
    assert chart["data"]["values"][0]["key"] == "2024-02"


def test_a_duckdb_file_is_in_the_machines_zone_with_or_without_a_join(tmp_path, shops):
    path = duckdb_file(tmp_path / "zone.duckdb", sales("timestamptz", "'{}+09'"))

    for tables in ("FROM sale", JOINED):
        command = ["sql", f"SELECT date_trunc('month', MAX(sold)) {tables}", "--json"]
        printed = subprocess.check_output(
            [sys.executable, "-m", "leadline", *command, "-s", path, "-s", shops],
            env=os.environ | {"TZ": "Asia/Tokyo"},
        )
        assert json.loads(printed)["rows"] == [["2024-04-01T00:00:00+09:00"]]


def test_mysql_tells_apart_the_two_hours_that_repeat(roman_mysql):
    script = """
        SET time_zone = '+00:00';
        CREATE TABLE t (n INT, seen TIMESTAMP(3) NULL);
        INSERT INTO t VALUES (1, '2024-10-27 00:30:00.5'), (2, '2024-10-27 01:30:00'), (3, NULL)
    """

    with Analyst(roman_mysql.create(new_name(), script)) as analyst:
        every = analyst.sql("WITH s AS (SELECT * FROM t) SELECT * FROM s ORDER BY n")
        latest = analyst.sql("SELECT MAX(seen) FROM t WHERE n = 2")

    assert rows(every) == [
        [1, "2024-10-27T02:30:00.500000+02:00"],
        [2, "2024-10-27T02:30:00+01:00"],
        [3, None],
    ]
    assert rows(latest) == [["2024-10-27 02:30:00.000"]]


def test_the_url_may_name_another_zone(roman_mysql, opened):
    script = "CREATE TABLE t (seen TIMESTAMP, wall DATETIME); INSERT INTO t VALUES ({0}, {0})"
    url = roman_mysql.create(new_name(), script.format("'2024-07-01 12:00:00'"))

    found = fetch(opened(f"{url}?timezone=+05:30"), "SELECT t.*, HOUR(seen) FROM t")

    assert found == [["2024-07-01T15:30:00+05:30", "2024-07-01T12:00:00", 15]]
