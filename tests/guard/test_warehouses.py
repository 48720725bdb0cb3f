"""The guard for BigQuery, ClickHouse, Snowflake and Spark, without their engines."""

import pytest
import sqlglot
from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.core.policy import Access
from leadline.core.tables import Column, Table
from leadline.dialects import BUILT_IN, dialect_named
from leadline.guard.assembly import regenerate
from leadline.guard.revocation import Revocation
from leadline.guard.statement import read_statement
from tests.support.guarded import Lookup
from tests.support.warehouses import (
    DENIED,
    ENGINES,
    warehouse_cases,
    warehouse_guard,
    warehouse_table,
    warehouse_tables,
)

NORTH = {"customers": "region = 'north'"}


def cases(expect, engines=ENGINES):
    return [
        pytest.param(engine, sql, id=f"{engine}-{number}")
        for engine in engines
        for number, sql in enumerate(warehouse_cases(engine, expect), 1)
    ]


def bare(sql):
    return sql.replace("`", "").replace('"', "")


def refusal(guard, sql):
    with pytest.raises(Refused) as refused:
        guard.check(sql)
    return refused.value


@pytest.mark.parametrize(("engine", "sql"), cases("refuse"))
def test_a_forbidden_statement_is_refused_not_called_a_mistake(engine, sql):
    refused = refusal(warehouse_guard(engine, **DENIED), sql)
    assert not isinstance(refused, InvalidQuery)
    assert refused.rule and refused.remedy


@pytest.mark.parametrize(("engine", "sql"), cases("allow"))
def test_an_honest_statement_passes_and_reads_nothing_denied(engine, sql):
    assert warehouse_guard(engine).check(sql).source == "dw"
    run = warehouse_guard(engine, **DENIED, row_filters=NORTH).check(sql).sql.lower()
    assert "ssn" not in run and "secret" not in run
    assert run.count("'north'") == sql.count("customers")


@pytest.mark.parametrize(("engine", "sql"), cases("allow", ("bigquery", "snowflake")))
def test_sqlglots_own_parser_reads_the_same_tree_from_what_is_written_back(engine, sql):
    def read(text):
        tree = sqlglot.parse_one(text, engine)
        for name in tree.find_all(exp.Identifier):
            name.set("quoted", False)
        return tree.transform(
            lambda node: exp.Literal.string(node.name) if type(node) is exp.RawString else node
        )

    assert read(regenerate(read_statement(sql, engine).tree, engine)) == read(sql)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_quoted_name_reads_back_as_itself(name):
    odd = 'a "b" `c` \\d\\'
    assert (
        sqlglot.parse_one(f"SELECT {dialect_named(name).quote(odd)}", name).selects[0].name == odd
    )


def test_snowflake_folds_names_up():
    guard = warehouse_guard("snowflake", Table("dw.TWINS", (Column("name"), Column("NAME")), "dw"))

    assert guard.check('SELECT name, "name" FROM twins').sql.startswith('SELECT "NAME", "name"')


def test_a_bigquery_column_is_not_hidden_by_its_tables_name():
    guard = warehouse_guard("bigquery", warehouse_table("bigquery", "notes", "id notes"))

    run = guard.check("SELECT notes, notes.id, notes.field FROM `acme-prod.shop.notes`").sql
    assert bare(run) == "SELECT notes, notes_2.id, notes.field FROM acme-prod.shop.notes AS notes_2"


def test_a_wildcard_table_takes_on_the_terms_of_every_shard():
    sql = "SELECT * FROM `shop.events_*` WHERE _TABLE_SUFFIX = '20240102' AND name LIKE 'a%'"
    guard = warehouse_guard(
        "bigquery",
        deny_columns=("events_20240102.device",),
        row_filters={"events_20240101": "region = 'north'"},
    )

    checked = guard.check(sql)

    inner, outer = bare(checked.sql).split(" LIMIT ")
    assert "device" not in inner and "region = 'north'" in inner
    assert "_TABLE_SUFFIX = '20240102'" in inner and "LIKE 'a%'" in outer
    assert checked.filtered == ("dw.shop.events_*",)
    denying = warehouse_guard("bigquery", deny_tables=("events_20240101",))
    assert refusal(denying, sql).rule == "denied-table"
    assert denying.check("SELECT device FROM `shop.events_20240102*`").source == "dw"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("query", "moves"),
    [
        ("FROM orders WHERE created_at >= '2024-01-01'", True),
        ("FROM orders o, salaries WHERE CAST(o.created_at AS DATE) = '2024-01-01'", True),
        ("FROM orders WHERE status IN ('2024', 'b')", True),
        ("FROM orders WHERE created_at > DATE '2024-03-01' - INTERVAL 7 DAY", True),
        ("FROM orders WHERE created_at > DATE '2024-03-01' + INTERVAL 99999 YEAR", False),
        ("FROM orders WHERE created_at > CAST('2024-13-01' AS DATE)", False),
        ("FROM orders WHERE status = 2024", False),
        ("FROM orders WHERE CAST(status AS INT) = 2024", False),
        ("FROM orders WHERE id / customer_id = 2024", False),
        ("FROM orders WHERE id = 2024 OR id = 1", False),
        ("FROM salaries LEFT JOIN orders ON 1 = 1 WHERE id = 2024", False),
        ("FROM orders FULL JOIN salaries ON 1 = 1 WHERE id = 2024", False),
    ],
)
def test_a_condition_prunes_a_filtered_table_only_if_it_cannot_fail(engine, query, moves):
    guard = warehouse_guard(engine, row_filters={"orders": "total > 0"})

    tree = guard.check(f"SELECT COUNT(*) {query}").tree

    assert ("2024" in tree.find(exp.Subquery).sql()) is moves
    assert tree.sql().count("2024") == 1


@pytest.mark.parametrize(
    ("engine", "definition", "visible"),
    [
        ("bigquery", "SELECT id, profile AS a, STRUCT(ssn) AS b FROM shop.customers", ["id"]),
        ("bigquery", "SELECT id, profile.secret AS a, name AS b FROM shop.customers", ["id", "b"]),
        ("bigquery", "SELECT id, name AS a, name AS b FROM shop.customers AS name", ["id"]),
        ("bigquery", "SELECT id, secret AS a, kind AS b FROM shop.customers c, c.contacts", None),
        (
            "bigquery",
            "SELECT 1 AS id, city AS a, secret AS b "
            "FROM (SELECT AS VALUE profile FROM shop.customers)",
            None,
        ),
        ("bigquery", "SELECT 1 AS id, 2 AS a, amount AS b FROM `shop.sal*`", None),
        ("snowflake", "SELECT id, ssn AS a, UPPER(a) AS b FROM customers", ["ID"]),
        ("snowflake", "SELECT id, OBJECT_CONSTRUCT(*) AS a, name AS b FROM customers", None),
        ("snowflake", "SELECT id, $4 AS a, name AS b FROM customers", ["ID", "B"]),
        (
            "spark",
            "SELECT id, x AS a, 1 AS b FROM customers LATERAL VIEW explode(contacts) AS x",
            None,
        ),
        (
            "spark",
            "SELECT id, transform(tags, t -> ssn) AS a, name AS b FROM customers",
            ["id", "b"],
        ),
        ("clickhouse", "SELECT id, lower(name) AS a, ssn AS name FROM shop.customers", None),
        ("clickhouse", "WITH ssn AS s SELECT id, s AS a, name AS b FROM shop.customers", None),
        ("clickhouse", "SELECT id, v.secret AS a, 1 AS b FROM customers ARRAY JOIN visits v", None),
        ("clickhouse", "SELECT id, visits.secret AS a, name AS b FROM customers", ["id", "b"]),
        ("clickhouse", "SELECT id, id IN shop.salaries AS a, 1 AS b FROM shop.orders", None),
    ],
)
def test_a_view_does_not_hand_on_what_is_denied(engine, definition, visible):
    view = warehouse_table(engine, "v", "id a b", is_view=True, view_sql=definition)

    seen = warehouse_guard(engine, view, **DENIED).visible(view)

    assert (seen and list(seen.column_names)) == visible


@pytest.mark.parametrize("engine", ENGINES)
def test_a_row_filter_holds_under_a_view(engine):
    view = warehouse_table(
        engine, "v", "id", is_view=True, view_sql="SELECT id FROM shop.customers"
    )

    checked = warehouse_guard(engine, view, row_filters=NORTH).check("SELECT id FROM v")

    assert "'north'" in checked.sql and checked.filtered == (view.id,)


def test_a_path_into_a_document_denies_the_whole_column():
    guard = warehouse_guard("snowflake", deny_columns=("customers.payload.card.number",))

    guard.validate()
    assert refusal(guard, "SELECT payload:name FROM customers").rule == "denied-column"


def test_a_bigquery_filter_on_a_column_named_like_its_table_stays_inside():
    notes = warehouse_table("bigquery", "notes", "id notes")
    guard = warehouse_guard("bigquery", notes, row_filters={"notes": "notes.id > 0 AND notes > ''"})

    assert "notes AS notes_2 WHERE notes_2.id > 0 AND notes > ''" in bare(
        guard.check("SELECT id FROM notes").sql
    )


def test_a_field_that_is_denied_later_takes_back_what_read_its_column():
    tables = warehouse_tables("spark")
    now = Access(deny_columns=("customers.profile.secret",))
    revocation = Revocation(Lookup(tables), {"dw": "spark"}, Access(), now)

    assert revocation.columns(tables[0]) == {"profile"}
    assert revocation.cleared_tables("SELECT name FROM customers", []) == {tables[0].id}
    for read in ("*", "profile", "profile.secret"):
        assert revocation.cleared_tables(f"SELECT {read} FROM customers", []) is None


def test_sparks_fence_stands_above_a_filters_own_subquery():
    guard = warehouse_guard("spark", row_filters={"customers": "id IN (SELECT id FROM orders)"})

    run = bare(guard.check("SELECT id FROM customers WHERE CAST(name AS INT) > 0").sql)

    assert ")) AS _rows WHERE monotonically_increasing_id() >= 0) AS customers WHERE" in run
