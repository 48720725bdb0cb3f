"""What each server's source guarantees by itself, with no guard in front of it."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from leadline.core.deadline import Deadline
from leadline.core.errors import Cancelled, QueryFailed, QueryTimedOut, SourceUnavailable
from leadline.sources.servers.batches import BATCH_ROWS
from tests.support.bare import PATIENT_S, fetch, new_name, stream
from tests.support.relay import Relay

SLOW = "SELECT max(a.n + b.n * a.g % 7) FROM {0} a, {0} b"
ENDLESS = "SELECT a.n, b.n FROM {0} a, {0} b"
# Spark has none: it drops a query only minutes after its client has gone.
OWN_TIME_LIMIT = pytest.mark.parametrize(
    "numbers", ["postgres", "mysql", "trino", "clickhouse"], indirect=True
)


@pytest.fixture
def source(numbers, opened):
    return opened(numbers.url)


@pytest.fixture
def big(numbers):
    prefixes = {"trino": f"memory.{numbers.name}.", "spark": f"{numbers.name}."}
    return f"{prefixes.get(numbers.engine, '')}big"


@pytest.fixture
def relay(numbers):
    with closing(Relay(numbers.server)) as relay:
        yield relay


def once_running(server, action):
    """Call `action` from another thread as soon as the server is at work on the slow query."""

    def wait():
        while "max(a.n" not in str(server.running()):
            time.sleep(0.05)
        action()

    threading.Thread(target=wait, daemon=True).start()


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM {0}",
        "INSERT INTO {0} VALUES (1, 1)",
        "CREATE TABLE {0}_copy AS SELECT 1 AS n",
        "DROP TABLE {0}",
        "SELECT 1; COMMIT; DROP TABLE {0}",
    ],
)
def test_even_a_superuser_cannot_write(source, big, sql):
    with pytest.raises(QueryFailed):
        fetch(source, sql.format(big))

    assert fetch(source, f"SELECT count(*) FROM {big}") == [[100_000]]


def test_a_large_result_comes_in_bounded_batches_of_one_schema(source, big):
    batches = list(stream(source, f"SELECT n, g FROM {big}"))

    assert sum(batch.num_rows for batch in batches) == 100_000
    assert max(batch.num_rows for batch in batches) <= BATCH_ROWS
    assert len({batch.schema for batch in batches}) == 1


def test_wide_rows_make_short_batches(source, big):
    padded = "rpad('x', 10000, 'x')"
    batches = list(stream(source, f"SELECT {padded} FROM {big} WHERE n < 2500"))

    assert sum(batch.num_rows for batch in batches) == 2_500
    assert max(batch.nbytes for batch in batches) < 12 * 2**20


def test_an_empty_result_keeps_its_columns_and_their_types(source, big):
    [empty] = stream(source, f"SELECT n, n FROM {big} WHERE n < 0")
    [full] = stream(source, f"SELECT n, n FROM {big} WHERE n = 0")

    assert empty.schema.names == ["n", "n"]
    assert (empty.num_rows, empty.schema) == (0, full.schema)


def test_a_timeout_leaves_nothing_running(numbers, source, big):
    with pytest.raises(QueryTimedOut):
        fetch(source, SLOW.format(big), Deadline(2))

    assert numbers.server.running() == []
    assert fetch(source, "SELECT 1") == [[1]]


def test_the_deadline_covers_a_slow_reader_too(numbers, source, big):
    deadline = Deadline(1)

    with pytest.raises(QueryTimedOut):
        for _ in stream(source, ENDLESS.format(big), deadline):
            time.sleep(deadline.remaining_s)

    assert numbers.server.running() == []


def test_cancelling_leaves_nothing_running(numbers, source, big):
    cancel = threading.Event()
    once_running(numbers.server, cancel.set)

    with pytest.raises(Cancelled):
        fetch(source, SLOW.format(big), Deadline(PATIENT_S, cancel))

    assert numbers.server.running() == []


def test_ctrl_c_leaves_nothing_running(numbers, source, big):
    main = threading.get_ident()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    once_running(numbers.server, lambda: signal.pthread_kill(main, signal.SIGINT))

    with pytest.raises(KeyboardInterrupt):
        fetch(source, SLOW.format(big))

    signal.signal(signal.SIGINT, previous)
    assert numbers.server.running() == []


def test_closing_the_stream_leaves_nothing_running(numbers, source, big):
    # Spark sends a partition's rows only once it has them all.
    sql = f"SELECT n, g FROM {big} UNION ALL {ENDLESS.format(big)} WHERE a.n + b.n < 0"
    with closing(
        stream(source, sql if numbers.engine == "spark" else ENDLESS.format(big))
    ) as batches:
        assert next(batches).num_rows

    assert numbers.server.running() == []
    assert fetch(source, "SELECT 1") == [[1]]


def test_threads_share_a_source(source):
    with ThreadPoolExecutor(12) as threads:
        results = threads.map(lambda n: fetch(source, f"SELECT {n}"), range(12))

    assert list(results) == [[[n]] for n in range(12)]


def test_a_dropped_idle_connection_is_replaced(numbers, relay, opened):
    source = opened(relay.reroute(numbers.url))
    fetch(source, "SELECT 1")

    relay.cut()

    assert fetch(source, "SELECT 2") == [[2]]


@OWN_TIME_LIMIT
def test_a_connection_lost_in_a_result_is_not_the_querys_fault(numbers, relay, opened, big):
    batches = stream(opened(relay.reroute(numbers.url)), ENDLESS.format(big), Deadline(15))
    next(batches)

    relay.close()

    with pytest.raises(SourceUnavailable):
        list(batches)
    while numbers.server.running():
        time.sleep(0.5)


@OWN_TIME_LIMIT
def test_a_silent_network_cannot_hold_a_query_for_ever(numbers, relay, opened, big):
    source = opened(relay.reroute(numbers.url))
    once_running(numbers.server, relay.freeze)

    with pytest.raises(QueryTimedOut):
        fetch(source, SLOW.format(big), Deadline(4))

    # No cancellation got through, so it is the server's own time limit that ends the query.
    while numbers.server.running():
        time.sleep(0.5)


def test_an_error_does_not_quote_the_statement(source, big):
    with pytest.raises(QueryFailed) as failure:
        fetch(source, f"SELECT n n n FROM {big} WHERE 'secret filter' = ''")

    assert "secret filter" not in str(failure.value)


def test_postgres_is_asked_again_if_it_drops_a_cancel_request(postgres, opened, monkeypatch):
    cancel = psycopg.Connection.cancel_safe

    def drop(*_, **__):
        monkeypatch.setattr(psycopg.Connection, "cancel_safe", cancel)

    monkeypatch.setattr(psycopg.Connection, "cancel_safe", drop)
    source, stop = opened(postgres.url("postgres")), threading.Event()
    once_running(postgres, stop.set)

    with pytest.raises(Cancelled):
        fetch(source, "SELECT max(a.n) FROM pg_sleep(60), abs(1) a(n)", Deadline(PATIENT_S, stop))

    assert postgres.running() == []


def test_postgres_reads_sql_as_written_whatever_its_settings(postgres, opened):
    name = new_name()
    url = postgres.create(
        name,
        f"""
        CREATE FUNCTION public.upper(text) RETURNS text AS $$ SELECT 'shadowed' $$ LANGUAGE sql;
        ALTER DATABASE {name} SET search_path = public, pg_catalog;
        ALTER DATABASE {name} SET standard_conforming_strings = off;
        ALTER DATABASE {name} SET DateStyle = German;
        ALTER DATABASE {name} SET IntervalStyle = sql_standard;
        ALTER DATABASE {name} SET bytea_output = escape;
        ALTER DATABASE {name} SET client_encoding = latin1;
        """,
    )

    rows = fetch(
        opened(url),
        r"SELECT 'a\', '100%s 台北', upper('x'), DATE '2024-02-01', INTERVAL '1 day', 'a'::bytea",
    )

    assert rows == [["a\\", "100%s 台北", "X", "2024-02-01", "P1D", "\\x61"]]


@pytest.mark.parametrize("search_path", ["''", "'\"$user\", public'"])
def test_postgres_takes_any_search_path(postgres, opened, search_path):
    name = new_name()
    url = postgres.create(name, f"ALTER DATABASE {name} SET search_path = {search_path}")

    assert fetch(opened(url), "SELECT lower('A')") == [["a"]]


def test_mysql_reads_sql_as_written_whatever_its_settings(mysql, opened):
    modes = "ANSI,NO_BACKSLASH_ESCAPES" + (",ORACLE,EMPTY_STRING_IS_NULL" * mysql.is_mariadb)
    url = mysql.create(new_name(), "CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2)")
    mysql.execute(f"SET GLOBAL sql_mode='{modes}', GLOBAL sql_select_limit=1")
    try:
        source = opened(url)
        rows = fetch(source, r"""SELECT "n", 'a\'b', '100%s 台北', '', 0 || 1 FROM t""")
    finally:
        mysql.execute("SET GLOBAL sql_mode = DEFAULT, GLOBAL sql_select_limit = DEFAULT")

    assert rows == [["n", "a'b", "100%s 台北", "", 1]] * 2
    assert fetch(source, "SELECT LENGTH(GROUP_CONCAT(REPEAT('x', 999999))) FROM t") == [[1_999_999]]


def test_mysql_does_not_pass_off_a_cut_short_function_as_a_result(mysql, opened):
    with pytest.raises(QueryTimedOut):
        fetch(opened(mysql.url("")), "SELECT SLEEP(60)", Deadline(0.5))


def test_an_administrators_shorter_time_limit_stands(postgres, opened):
    name = new_name()
    url = postgres.create(name, f"ALTER DATABASE {name} SET statement_timeout = '1s'")

    with pytest.raises(QueryTimedOut, match="administrator"):
        fetch(opened(url), "SELECT pg_sleep(60)")
