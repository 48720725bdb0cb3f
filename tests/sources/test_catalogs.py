import pytest

from leadline.core.errors import SourceUnavailable
from leadline.core.tables import Column, ForeignKey
from leadline.sources.servers.mysql import catalog as mysql_catalog
from tests.support.bare import fetch, new_name, spelt_for, tables_by_name
from tests.support.servers import HOST

POSTGRES = """
CREATE SCHEMA "EU.west";
CREATE TABLE "EU.west"."Shops" (country text, "No" int, PRIMARY KEY ("No", country));
CREATE TABLE orders (
  id int PRIMARY KEY, gone int, country text, shop int, total numeric(9, 2),
  FOREIGN KEY (shop, country) REFERENCES "EU.west"."Shops");
ALTER TABLE orders DROP gone;
COMMENT ON TABLE orders IS 'One row per sale';
COMMENT ON COLUMN orders.total IS 'In euros';
CREATE TABLE "a.b" (n int);
CREATE TABLE a_b (n int);
CREATE VIEW totals AS SELECT total FROM orders;
CREATE MATERIALIZED VIEW kept AS SELECT id FROM orders;
CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (100);
CREATE TABLE late PARTITION OF events DEFAULT;
CREATE TABLE notes (event int REFERENCES events);
INSERT INTO events SELECT generate_series(1, 300);
CREATE EXTENSION pg_buffercache;
ANALYZE early, late;
"""
MYSQL = """
CREATE TABLE Shops (country CHAR(2), `No` INT, PRIMARY KEY (`No`, country));
CREATE TABLE orders (
  id INT PRIMARY KEY, country CHAR(2), shop INT, total DECIMAL(9, 2) COMMENT 'In euros',
  state ENUM('secret', 'other'),
  FOREIGN KEY (shop, country) REFERENCES Shops (`No`, country)) COMMENT 'One row per sale';
CREATE VIEW totals AS SELECT total FROM orders;
CREATE TABLE events (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3;
INSERT INTO events VALUES (1), (2), (3);
CREATE TABLE doomed (n INT);
CREATE VIEW broken AS SELECT n FROM doomed;
DROP TABLE doomed;
ANALYZE TABLE events;
"""
TRINO = """
CREATE TABLE orders (id integer, total decimal(9, 2) COMMENT 'In euros');
COMMENT ON TABLE orders IS 'One row per sale';
INSERT INTO orders VALUES (1, 0.10);
CREATE VIEW totals AS SELECT total FROM orders
"""


def test_postgres_catalog(postgres, opened):
    name = new_name()
    tables = tables_by_name(opened(postgres.create(name, POSTGRES)))
    orders, shops = tables["orders"], tables["Shops"]

    assert set(tables) == {"Shops", "orders", "a_b", "a_b_", "totals", "kept", "events", "notes"}
    assert (shops.id, shops.native) == (f"{name}.EU_west.Shops", ("EU.west", "Shops"))
    assert (tables["a_b"].native, tables["a_b_"].native) == (("public", "a_b"), ("public", "a.b"))
    assert shops.primary_key == ("No", "country")
    assert orders.description == "One row per sale"
    assert orders.column_names == ("id", "country", "shop", "total")
    assert orders.column("total") == Column("total", "numeric(9,2)", "In euros")
    assert orders.foreign_keys == (ForeignKey(("shop", "country"), shops.id, ("No", "country")),)
    assert tables["notes"].foreign_keys == (ForeignKey(("event",), tables["events"].id, ("id",)),)
    assert (tables["events"].row_estimate, tables["events"].partition_columns) == (300, ("id",))
    for view in (tables["totals"], tables["kept"]):
        assert view.is_view
        assert view.view_sql.endswith("FROM public.orders")


def test_postgres_lists_what_the_role_may_read(postgres, opened):
    name = new_name()
    grants = f"""
        CREATE ROLE {name} LOGIN PASSWORD 'pw';
        GRANT SELECT ON totals, "EU.west"."Shops" TO {name};
        GRANT SELECT (shop, total) ON orders TO {name};
    """
    postgres.create(name, POSTGRES + grants)
    source = opened(f"postgresql://{name}:pw@{HOST}:{postgres.port}/{name}")

    tables = tables_by_name(source)

    assert set(tables) == {"orders", "totals"}
    assert tables["orders"].column_names == ("shop", "total")
    assert tables["orders"].key_columns == set()
    assert source.fingerprint()


def test_postgres_can_be_narrowed_to_some_schemas(postgres, opened):
    url = postgres.create(new_name(), POSTGRES)

    [table] = opened(f"{url}?schemas=EU.west,it's", "mine").tables()

    assert (table.id, table.source) == ("mine.EU_west.Shops", "mine")


def test_mysql_catalog(mysql, opened):
    name = new_name()
    tables = tables_by_name(opened(mysql.create(name, MYSQL)))
    orders, shops = tables["orders"], tables["Shops"]

    assert set(tables) == {"Shops", "orders", "totals", "events"}
    assert (shops.id, shops.native) == (f"{name}.Shops", (name, "Shops"))
    assert shops.primary_key == ("No", "country")
    assert orders.description == "One row per sale"
    assert orders.column_names == ("id", "country", "shop", "total", "state")
    assert orders.column("total") == Column("total", "decimal(9,2)", "In euros")
    assert orders.column("state").type == "enum"
    assert orders.foreign_keys == (ForeignKey(("shop", "country"), shops.id, ("No", "country")),)
    assert tables["events"].row_estimate == 3
    assert (tables["totals"].is_view, tables["totals"].description) == (True, "")
    assert tables["totals"].view_sql.endswith(f"from `{name}`.`orders`")


def test_mysql_lists_what_the_user_may_read(mysql, opened):
    name = new_name()
    user = f"{name}@'{HOST}'"
    grants = f"""
        CREATE USER {user} IDENTIFIED BY 'pä台';
        GRANT SELECT ON totals TO {user};
        GRANT SELECT (shop, total), INSERT ON orders TO {user};
    """
    mysql.create(name, MYSQL + grants)

    tables = tables_by_name(opened(f"mariadb://{name}:pä台@{HOST}:{mysql.port}/{name}"))

    assert set(tables) == {"orders", "totals"}
    assert tables["orders"].column_names == ("shop", "total")
    assert tables["orders"].key_columns == set()
    assert (tables["totals"].is_view, tables["totals"].view_sql) == (True, "")


def test_mysql_without_a_database_lists_all_but_its_own(mysql, opened):
    name = new_name()
    mysql.create(name, "CREATE TABLE t (n INT)")

    ids = {table.id for table in opened(mysql.url("")).tables()}

    assert f"{name}.t" in ids
    own = {"information_schema", "mysql", "performance_schema", "sys"}
    assert not own & {identifier.partition(".")[0] for identifier in ids}
    assert f"second.{name}.t" in {table.id for table in opened(mysql.url(""), "second").tables()}


def test_trino_catalog(trino, opened):
    name = new_name()
    tables = tables_by_name(opened(trino.create(name, TRINO)))
    orders = tables["orders"]

    assert set(tables) == {"orders", "totals"}
    assert (orders.id, orders.native) == (f"memory.{name}.orders", ("memory", name, "orders"))
    assert (orders.description, orders.row_estimate) == ("One row per sale", 1)
    assert orders.columns == (Column("id", "integer"), Column("total", "decimal(9,2)", "In euros"))
    assert tables["totals"].is_view
    assert tables["totals"].view_sql.split() == ["SELECT", "total", "FROM", "orders"]


def test_trino_without_a_catalog_lists_all_but_its_own(trino, opened):
    source = opened(trino.url(""))

    tables = {table.id: table for table in source.tables()}

    assert tables["tpch.sf1.orders"].row_estimate == 1_500_000
    assert not [name for name in tables if "system" in name or "information_schema" in name]
    assert not source.notices()


@pytest.mark.parametrize("engine", ["postgres", "mysql", "trino", "clickhouse", "spark"])
def test_a_database_that_does_not_exist_is_named(request, opened, engine):
    source = opened(request.getfixturevalue(engine).url("nowhere"))

    with pytest.raises(SourceUnavailable, match="nowhere"):
        list(source.tables())


CHANGES = {
    "postgres": [
        "ALTER TABLE t ALTER b TYPE bigint",
        "COMMENT ON COLUMN t.b IS 'new'",
        "ALTER TABLE t ADD PRIMARY KEY (b)",
        "ALTER SCHEMA public RENAME TO other",
    ],
    "mysql": ["ALTER TABLE t MODIFY b BIGINT COMMENT 'new'", "ALTER TABLE t ADD PRIMARY KEY (b)"],
    "trino": ["COMMENT ON COLUMN t.a IS 'new'", "ALTER TABLE t RENAME TO renamed"],
    "clickhouse": ["ALTER TABLE t COMMENT COLUMN b 'new'", "ALTER TABLE t MODIFY COMMENT 'new'"],
    "spark": ["ALTER TABLE t ALTER a COMMENT 'new'", "ALTER TABLE t ADD COLUMN b int"],
}


@pytest.mark.parametrize(
    ("engine", "is_large"),
    [
        ("postgres", True),
        ("mysql", False),
        ("mysql", True),
        ("trino", False),
        ("clickhouse", True),
        ("spark", False),
    ],
)
def test_the_fingerprint_follows_the_catalog(request, monkeypatch, opened, engine, is_large):
    if is_large:
        monkeypatch.setattr(mysql_catalog, "_MOST_TABLES_TO_REREAD", 0)
    server, name = request.getfixturevalue(engine), new_name()
    script = spelt_for(engine, "CREATE TABLE t (a int);\nCREATE VIEW v AS SELECT 1 AS n")
    source = opened(server.create(name, script))
    renames = [] if engine in ("trino", "spark") else ["ALTER TABLE t RENAME COLUMN a TO b"]
    seen = [source.fingerprint()]
    fetch(source, "SELECT 1")
    assert source.fingerprint() == seen[0]

    for change in ["CREATE OR REPLACE VIEW v AS SELECT 2 AS n", *renames, *CHANGES[engine]]:
        server.execute(change, name)
        seen.append(source.fingerprint())

    assert len(set(seen)) == len(seen)


def test_postgres_temporary_tables_change_nothing(postgres, opened):
    name = new_name()
    source = opened(postgres.create(name, "CREATE TABLE t (n int)"))
    before = source.fingerprint()

    with postgres.connect(name) as other:
        other.execute("CREATE TEMPORARY TABLE scratch (n int PRIMARY KEY)")

        assert source.fingerprint() == before
        assert set(tables_by_name(source)) == {"t"}


def test_postgres_heirs_count_towards_their_parent(postgres, opened):
    script = """
        CREATE TABLE visits (n int);
        CREATE TABLE visits_2023 (CHECK (n < 100)) INHERITS (visits);
        CREATE TABLE visits_2023_q1 () INHERITS (visits_2023);
        CREATE TABLE paid_visits (fee int) INHERITS (visits);
        CREATE SCHEMA old;
        CREATE TABLE old.visits_1999 () INHERITS (visits);
        INSERT INTO visits_2023_q1 SELECT generate_series(1, 50);
        INSERT INTO paid_visits VALUES (1, 1);
        ANALYZE;
        CREATE TABLE unmeasured (n int);
        ANALYZE unmeasured;
        CREATE TABLE unmeasured_part () INHERITS (unmeasured);
    """
    url = postgres.create(new_name(), script)

    sizes = {name: table.row_estimate for name, table in tables_by_name(opened(url)).items()}

    assert sizes == {"visits": 51, "paid_visits": 1, "unmeasured": None}
    assert set(tables_by_name(opened(f"{url}?schemas=old"))) == {"visits_1999"}
