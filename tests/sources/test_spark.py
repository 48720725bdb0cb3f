"""What is particular to Spark."""

import pytest

from leadline import Analyst
from leadline.core.deadline import Deadline
from leadline.core.errors import BadInput, QueryFailed, SourceUnavailable
from leadline.core.hooks import PastQuery
from leadline.core.policy import Limits, Policy
from leadline.core.tables import Column, ForeignKey
from leadline.sources.servers import open_server, redacted
from leadline.sources.servers.address import parse
from leadline.sources.servers.listing import Listing
from leadline.sources.servers.spark import cost
from leadline.sources.servers.spark.catalog import SparkCatalog
from leadline.sources.servers.spark.describe import add_table
from leadline.sources.servers.spark.settings import connection_string, signed_in
from tests.support.bare import fetch, new_name, tables_by_name, unchecked
from tests.support.servers import HOST, free_port

WIDE = f"struct<{','.join(f'f{n}:int' for n in range(40))}>"
SCRIPT = f"""
CREATE TABLE events (id INT COMMENT 'The key', wide {WIDE}, `# day` DATE)
  PARTITIONED BY (`# day`) COMMENT 'One row\\nper click';
INSERT INTO events VALUES (1, NULL, DATE '2024-01-31');
ANALYZE TABLE events COMPUTE STATISTICS;
CREATE VIEW default.{{0}} AS WITH some AS (SELECT id FROM events) SELECT id FROM some;
CREATE TABLE derby.app.{{0}} (n INT)
"""


@pytest.fixture(scope="module")
def schema(spark):
    name = new_name()
    spark.create(name, SCRIPT.format(name))
    return name


def test_the_catalog(spark, schema, opened):
    source = opened(spark.url(""))
    tables = {table.id: table for table in source.tables()}
    events, view = tables[f"spark.{schema}.events"], tables[f"spark.default.{schema}"]

    assert events.native == ("spark_catalog", schema, "events")
    assert events.columns[:2] == (Column("id", "int", "The key"), Column("wide", WIDE))
    assert (events.description, events.row_estimate) == ("One row\nper click", 1)
    assert events.partition_columns == ("# day",)
    assert view.is_view
    assert view.view_sql.endswith(f"`spark_catalog`.`{schema}`.events) SELECT id FROM some")


def test_a_table_that_cannot_be_described_hides_no_other(spark, schema, opened, monkeypatch):
    listed = [("spark_catalog", schema, name) for name in ("dropped", "events")]
    monkeypatch.setattr(SparkCatalog, "_natives", lambda _: listed)
    source = opened(spark.url(schema))

    assert set(tables_by_name(source)) == {"events"}
    [notice] = source.notices()
    assert f"{schema}.dropped" in notice


def test_a_catalog_of_the_plug_in_kind(spark, schema, opened):
    source = opened(spark.url("app").replace("spark_catalog", "derby"))

    assert tables_by_name(source)[schema].columns == (Column("n", "int"),)


def test_the_bytes_of_a_query_are_estimated_and_limited(spark, opened, monkeypatch):
    script = """CREATE TABLE t PARTITIONED BY (p) AS
                SELECT id AS a, -id AS b, id * id AS c, id % 2 AS p FROM range(20000)"""
    name = new_name()
    source = opened(spark.create(name, script))
    monkeypatch.setattr(cost, "_PARTITION_BYTES", 100)

    def size(sql):
        return source.estimate_bytes(unchecked(source, sql.format(f"{name}.t")), Deadline(300))

    assert size("SELECT * FROM {0}") is None
    quick_then_slow = "SELECT max(a) FROM t UNION ALL SELECT max(x.a + y.b) FROM t x, t y"
    quick_then_slow += " WHERE y.a < 4000"
    with Analyst(source, policy=Policy(limits=Limits(timeout_s=120, max_scan_bytes=100))) as one:
        assert "stopped after" in one.sql(quick_then_slow).text
    spark.execute("ANALYZE TABLE t COMPUTE STATISTICS", name)
    source.close()
    whole = size("SELECT * FROM {0}")
    assert 100_000 < whole < 1_000_000
    assert size("SELECT * FROM {0} WHERE p = 1") == pytest.approx(whole / 2, rel=0.2)
    assert size("SELECT max(a) FROM {0} WHERE b < 5") == pytest.approx(whole / 2, rel=0.01)
    assert size("SELECT (SELECT max(a) FROM {0})") == pytest.approx(whole / 4, rel=0.01)
    assert size("SELECT a FROM {0} LIMIT 5") == 100
    with Analyst(source, policy=Policy(limits=Limits(max_scan_bytes=whole // 2))) as analyst:
        assert "would scan" in analyst.sql("SELECT * FROM t").text


def test_the_history_is_databricks_alone(spark, opened, monkeypatch):
    """A view with the columns of Databricks' table stands in for it."""
    name = new_name()
    script = """CREATE VIEW h AS SELECT 'SELECT 1' AS statement_text, now() AS start_time,
      'SELECT' AS statement_type, if(id = 0, 'FAILED', 'FINISHED') AS execution_status
      FROM range(3)"""
    source = opened(spark.create(name, script))
    with pytest.raises(BadInput, match="Databricks"):
        source.past_queries(Deadline(300))
    monkeypatch.setattr("leadline.sources.servers.spark.history._HISTORY", f"{name}.h")

    assert source.past_queries(Deadline(300)) == [PastQuery("SELECT 1", 2)]


def test_keys_and_transforms_are_read():
    """No catalog at hand keeps them, so these rows follow Spark's DescribeTableExec."""
    rows = [
        *[(name, "int", None) for name in ("id", "a b", "at")],
        *[("", "", ""), ("# Partitioning", "", ""), ("Part 0", "bucket(8, at)", "")],
        *[("", "", ""), ("# Constraints", "", ""), ("pk", "PRIMARY KEY (`id`) NOT ENFORCED", "")],
        ("fk", "FOREIGN KEY (`a b`) REFERENCES `s`.`t` (id) NOT ENFORCED", ""),
    ]
    listing = Listing()

    add_table(listing, ("c", "s", "t"), rows)

    [table] = listing.tables("c", lambda native: native)
    assert (table.primary_key, table.partition_columns) == (("id",), ("at",))
    assert table.foreign_keys == (ForeignKey(("a b",), "c.s.t", ("id",)),)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT idd FROM {0}.events WHERE 'secret' != ''", "idd"),
        ("SELECT 1 FROM {0}.events WHERE count(*) > 1 AND 'secret' != ''", "WHERE"),
        ("SELECT 2147483647 + id FROM {0}.events WHERE 'secret' != ''", "overflow"),
        ("SELECT * FROM csv.`{1}`", "cannot be found"),
    ],
)
def test_a_failure_gives_its_reason_and_no_more(
    spark, schema, opened, tmp_path, sql, reason, capfd
):
    (tmp_path / "own.csv").write_text("1\n")

    with pytest.raises(QueryFailed, match=reason) as failure:
        fetch(opened(spark.url(schema)), sql.format(schema, tmp_path / "own.csv"))

    assert "secret" not in str(failure.value)
    assert "wide" not in str(failure.value)
    assert capfd.readouterr().err == ""


def test_a_wrong_token_or_port_is_named_without_the_token(spark, opened):
    wrong = {f"{spark.url('')}x": "token", f"sc://{HOST}:{free_port()}/;token=canary": "refused"}

    for url, reason in wrong.items():
        with pytest.raises(SourceUnavailable, match=reason) as failure:
            opened(url).fingerprint()
        assert "canary" not in str(failure.value) + redacted(url)


def test_a_databricks_profile_fills_in_the_url(tmp_path, monkeypatch):
    file = tmp_path / "databrickscfg"
    file.write_text("[work]\nhost = https://a.invalid/\ntoken = canary=\ncluster_id = 01-ab\n")
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", str(file))
    url = "sc:///main/sales/;profile=work"

    assert open_server(url).location == url
    assert connection_string(signed_in(parse(url))) == (
        "sc://a.invalid:443/;token=canary%3D;use_ssl=true;user_agent=leadline"
        ";x-databricks-cluster-id=01-ab"
    )
    with pytest.raises(BadInput, match="'home'"):
        open_server("sc:///;profile=home")
