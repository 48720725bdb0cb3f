"""The shop with twelve everyday traps: in DuckDB with its keys, and in SQLite with none."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
import sqlglot

from leadline import Analyst
from tests.cases import traps
from tests.checks.checking import run

KINDS = {
    "fanout": "fan_out",
    "dirty": "missed_spellings",
    "textnum": "text_order",
    "trycast": "lossy_cast",
    "notin": "not_in_null",
    "softdel": "deleted_rows",
    "partial": "partial_period",
    "cents": "minor_units",
    "scd": "history_join",
    "dupes": "duplicate_rows",
    "between": "last_day",
    "nullneq": "dropped_nulls",
}


def without_keys(shop_file):
    path = shop_file.with_suffix(".sqlite")
    with (
        duckdb.connect(str(shop_file), read_only=True) as shop,
        closing(sqlite3.connect(path)) as copy,
    ):
        for (name,) in shop.sql("SHOW TABLES").fetchall():
            columns = [
                f"{column} {kind}" for column, kind, *_ in shop.sql(f"DESCRIBE {name}").fetchall()
            ]
            copy.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            rows = shop.sql(f"SELECT COLUMNS(*)::TEXT FROM {name}").fetchall()
            copy.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
        copy.commit()
    return path


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def shop(request, shop_file):
    path = shop_file if request.param == "duckdb" else without_keys(shop_file)
    with Analyst(path, home=shop_file.parent / request.param) as analyst:
        yield request.param, analyst


@pytest.mark.parametrize(("name", "question", "naive", "true"), traps.TRAPS, ids=list(KINDS))
def test_a_trap_draws_its_warning_and_the_true_query_does_not(shop, name, question, naive, true):
    (dialect, analyst), kind = shop, KINDS[name]
    if dialect == "sqlite":
        true = true.replace("day(ordered_at)", "CAST(strftime(ordered_at, '%d') AS INT)")
        naive, true = (sqlglot.transpile(sql, "duckdb", "sqlite")[0] for sql in (naive, true))
    # Which addresses are those of test accounts is for a team's rules to say.
    true = true.replace(" AND email NOT LIKE '%@test.internal'", "")
    true = true.replace(" AND NOT email LIKE '%@test.internal'", "")

    notes = run(analyst, naive)[1]
    true_rows, true_notes = run(analyst, true)
    suggested_rows, suggested_notes = run(analyst, notes[kind].suggestion)

    assert suggested_rows == true_rows
    assert kind not in true_notes | suggested_notes
    assert "unchecked" not in notes | true_notes | suggested_notes
