import pytest

from leadline.core.errors import QueryFailed
from tests.support.bare import estimate, new_name

ESTIMATING = pytest.mark.parametrize("numbers", ["postgres", "mysql", "trino"], indirect=True)
# Trino's memory connector has few statistics; its tpch connector has them all.
TRINO_BIG = "(SELECT custkey AS n, nationkey AS g FROM tpch.sf1.customer)"
SMALL, WHOLE, SQUARE = (0, 20_000), (70_000, 500_000), (10**9, 10**12)


@ESTIMATING
@pytest.mark.parametrize(
    ("sql", "bounds"),
    [
        ("SELECT 1", SMALL),
        ("SELECT * FROM {0} b LIMIT 1000", SMALL),
        ("SELECT * FROM {0} b WHERE g > 2 LIMIT 1000", SMALL),
        ("SELECT g, count(*) FROM (SELECT g FROM {0} b LIMIT 1000) s GROUP BY g LIMIT 5", SMALL),
        ("WITH s AS (SELECT g FROM {0} b LIMIT 1000) SELECT count(DISTINCT g) FROM s", SMALL),
        ("SELECT max(g) FROM (SELECT g FROM (SELECT * FROM {0} b WHERE g > 2) f LIMIT 9) s", SMALL),
        ("SELECT n FROM {0} a UNION ALL SELECT g FROM {0} b LIMIT 10", SMALL),
        ("SELECT a.n FROM {0} a, (SELECT 1 AS one) b LIMIT 10", SMALL),
        ("SELECT * FROM {0} b", WHOLE),
        ("SELECT sum(n) FROM {0} b LIMIT 1", WHOLE),
        ("SELECT sum(n) FROM (SELECT n FROM {0} b WHERE g % 2 = 1 LIMIT 999999999999) s", WHOLE),
        ("SELECT * FROM (SELECT sum(n) AS s FROM {0} b) t LIMIT 1", WHOLE),
        ("SELECT * FROM {0} b WHERE g = 77 OR g = 3", WHOLE),
        ("SELECT * FROM {0} b ORDER BY g LIMIT 5", WHOLE),
        ("SELECT g, count(*) FROM {0} b GROUP BY g LIMIT 5", WHOLE),
        ("SELECT count(*) FROM {0} a, {0} b", SQUARE),
        ("SELECT count(*) FROM {0} a JOIN {0} b ON a.n < b.n", SQUARE),
        ("SELECT (SELECT sum(b.g) FROM {0} b WHERE b.n < a.n) FROM {0} a", SQUARE),
    ],
)
def test_an_estimate_counts_the_rows_gone_through(numbers, opened, sql, bounds):
    big = TRINO_BIG if numbers.engine == "trino" else "big"
    least, most = bounds

    assert least <= estimate(opened(numbers.url), sql.format(big)) <= most


@ESTIMATING
def test_a_bad_query_fails_at_its_estimate(numbers, opened):
    with pytest.raises(QueryFailed, match="nope"):
        estimate(opened(numbers.url), "SELECT nope")


def test_postgres_counts_only_the_partitions_and_index_entries_that_it_reads(postgres, opened):
    source = opened(
        postgres.create(
            new_name(),
            """
            CREATE TABLE t (n int, g int) PARTITION BY LIST (g);
            CREATE TABLE few PARTITION OF t FOR VALUES IN (0);
            CREATE TABLE many PARTITION OF t DEFAULT;
            INSERT INTO t SELECT n, n % 100 FROM generate_series(1, 50000) n;
            CREATE INDEX ON t (n);
            ANALYZE;
            """,
        )
    )

    assert estimate(source, "SELECT sum(n) FROM t") == 50_000
    assert estimate(source, "SELECT sum(n) FROM t WHERE g = 0") == 500
    assert estimate(source, "SELECT g FROM t WHERE n = 7") < 1_000
    assert estimate(source, "SELECT n FROM t WHERE n NOT IN (SELECT n FROM few)") < 100_000


def test_trino_without_statistics_has_no_estimate(trino, opened):
    assert estimate(opened(trino.url("tpch")), "SELECT count(*) FROM tpch.sf1000.orders") is None
