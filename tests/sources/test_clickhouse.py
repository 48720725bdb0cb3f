"""What is particular to ClickHouse. The engine is real; its HTTP server and accounts are not."""

import pytest

from leadline import Analyst
from leadline.core.deadline import Deadline
from leadline.core.errors import QueryFailed
from leadline.core.policy import Access, Limits, Policy
from leadline.core.tables import Column
from tests.support.bare import fetch, new_name, tables_by_name

SCRIPT = """
CREATE TABLE events (
  id UInt64, at DateTime COMMENT 'When it was seen', state Enum('se)cr\\'et' = 1), ssn String,
  place Tuple(city String, zip Nullable(UInt32)), tail String MATERIALIZED right(ssn, 4),
  raw String EPHEMERAL
) PARTITION BY toYYYYMM(at) ORDER BY (id, at) COMMENT 'One row per click.';
INSERT INTO events (id, at, ssn) SELECT number % 7, '2024-01-31', 'SSN-1' FROM numbers(900);
CREATE TABLE accounts (id UInt8, balance Int32) ENGINE = ReplacingMergeTree ORDER BY id;
SYSTEM STOP MERGES accounts;
INSERT INTO accounts VALUES (1, 10), (9, 5);
INSERT INTO accounts VALUES (1, 30);
CREATE MATERIALIZED VIEW daily ORDER BY day AS SELECT toDate(at) AS day FROM events;
CREATE TABLE merged (ssn String) ENGINE = Merge(currentDatabase(), '^events$');
CREATE TABLE sink (n UInt8) ENGINE = Null
"""
UNMATCHED = "SELECT e.id FROM accounts a LEFT JOIN events e ON e.id = a.id WHERE a.id = 9"


@pytest.fixture(scope="module")
def database(clickhouse):
    name = new_name()
    clickhouse.create(name, SCRIPT)
    return name


def test_the_catalog(clickhouse, database, opened):
    tables = tables_by_name(opened(clickhouse.url(database)))
    events = tables["events"]

    assert set(tables) == {"events", "accounts", "daily", "merged"}
    assert (events.id, events.native) == (f"{database}.events", (database, "events"))
    assert events.description == "One row per click.\nSorted by id, at."
    assert events.column_names == ("id", "at", "state", "ssn", "place", "tail")
    assert events.column("at") == Column("at", "DateTime", "When it was seen")
    assert events.column("state").type == "Enum8"
    assert events.column("place").type == "Tuple(city String, zip Nullable(UInt32))"
    assert (events.row_estimate, events.partition_columns) == (900, ("at",))
    assert (events.primary_key, tables["accounts"].primary_key) == ((), ("id",))
    assert tables["daily"].view_sql.endswith(f"FROM {database}.events")
    assert f"{database}.events" in {table.id for table in opened(clickhouse.url("")).tables()}


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (UNMATCHED, [(None,)]),
        ("SELECT min(balance), count(*) FROM accounts WHERE id = 0", [(None, 0)]),
        ("SELECT sum(balance) FROM accounts", [(35,)]),
        ("SELECT id FROM accounts WHERE id = 9 GROUP BY ROLLUP (id) ORDER BY id", [(9,), (None,)]),
    ],
)
def test_defaults_that_would_give_a_wrong_figure_are_changed(clickhouse, database, sql, rows):
    with Analyst(clickhouse.url(database)) as analyst:
        assert analyst.sql(sql).rows == rows


def test_an_account_that_cannot_change_them_is_told(clickhouse, database, opened):
    source = opened(clickhouse.url(database, "viewer"))

    with Analyst(source) as analyst:
        assert analyst.sql("SELECT count(*) FROM events").rows == [(900,)]
        assert "join_use_nulls = 1" in analyst.sql(UNMATCHED).text
        for table, collapses in (("accounts", True), ("events", False)):
            kinds = {note.kind for note in source.notes(f"{database}.{table}")}
            assert ("unmerged_rows" in kinds, "empty_aggregates" in kinds) == (collapses, True)


def test_what_is_computed_from_a_denied_column_is_denied(clickhouse, database):
    policy = Policy(Access(deny_columns=("events.ssn",)))

    with Analyst(clickhouse.url(database), policy=policy) as analyst:
        assert analyst.sql("SELECT max(id) FROM events").rows == [(6,)]
        assert analyst.sql("SELECT tail FROM events").status == "refused"
        assert analyst.sql("SELECT ssn FROM merged").status == "refused"


def test_the_history_has_peoples_queries_and_not_leadlines(clickhouse, opened):
    name = new_name()
    source = opened(clickhouse.create(name, "CREATE TABLE t (n Int8) ORDER BY n"))
    fetch(source, "SELECT max(n) FROM t")
    clickhouse.execute("SELECT min(n) FROM t;\nSYSTEM FLUSH LOGS", name)

    [past] = source.past_queries(Deadline(60))

    assert (past.sql.endswith("SELECT min(n) FROM t"), past.runs, past.database) == (True, 1, name)


def test_the_server_stops_at_the_limit_on_rows(clickhouse):
    script = "CREATE TABLE t ORDER BY n AS SELECT number AS n FROM numbers(1000000)"
    policy = Policy(limits=Limits(max_scan_rows=100_000))

    with Analyst(clickhouse.create(new_name(), script), policy=policy) as analyst:
        assert analyst.sql("SELECT sum(n) FROM t").error.rule == "cost"
        assert analyst.sql("SELECT n FROM t LIMIT 5").row_count == 5
        assert analyst.sql("SELECT sum(n) FROM t WHERE n < 5").rows == [(10,)]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT ssm FROM events WHERE 'secret' != ''", "ssm"),
        ("SELECT toInt8(state::String) FROM events WHERE 'secret' != ''", "Cannot parse"),
        ("SELECT 1 SETTINGS readonly = 0", "readonly"),
        ("SELECT intDiv(1, 900000 - number) FROM numbers(1000000)", "Division by zero"),
    ],
)
def test_a_failure_gives_its_reason_and_no_more(clickhouse, database, opened, sql, reason):
    with pytest.raises(QueryFailed, match=reason) as failure:
        fetch(opened(clickhouse.url(database)), sql)

    assert not {"secret", "ssn"} & set(str(failure.value).replace("'", " ").split())
