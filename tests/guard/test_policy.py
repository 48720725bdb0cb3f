"""Denials and row filters, on real engines, directly and through views."""

from dataclasses import replace

import pytest

from leadline.core.errors import BadInput, Refused
from leadline.core.tables import Column, ForeignKey
from tests.support.guarded import DENIALS, LEAK, Database, case_guard, guard_over, table

NORTH = {"customers": "region = 'north'"}
VIEWS = """
CREATE VIEW paid AS SELECT id, total FROM orders WHERE status = 'paid';
CREATE VIEW everyone AS SELECT * FROM customers;
CREATE VIEW renamed(who, code) AS SELECT name, ssn FROM customers;
CREATE VIEW masked AS
    SELECT name, substr(main.customers.ssn, 5) AS tail FROM customers ORDER BY name;
CREATE VIEW stacked AS SELECT who, code AS other FROM renamed;
CREATE VIEW headcount AS WITH c AS (SELECT id FROM customers) SELECT COUNT(*) AS n FROM c;
CREATE VIEW pay AS SELECT amount FROM salaries;
CREATE VIEW pay_again AS SELECT (SELECT MAX(amount) FROM pay) AS top;
CREATE VIEW sifted AS SELECT name FROM customers WHERE ssn LIKE '%3';
CREATE VIEW sorted AS SELECT id, ssn AS name FROM customers ORDER BY name;
CREATE VIEW by_position AS SELECT name, ssn FROM customers ORDER BY 2;
CREATE VIEW mixed AS SELECT name FROM customers UNION SELECT ssn FROM customers;
CREATE VIEW ranked AS SELECT name, RANK() OVER (ORDER BY ssn) AS place FROM customers;
CREATE VIEW deep AS SELECT d FROM (SELECT ssn AS d FROM (SELECT * FROM customers) a) b;
CREATE VIEW staged AS WITH source AS (SELECT * FROM customers),
    tidy AS (SELECT id, upper(ssn) AS code FROM source) SELECT * FROM tidy;
CREATE VIEW nested AS SELECT name, d FROM (SELECT name, ssn AS d FROM customers) a;
CREATE VIEW staged_sifted AS
    WITH c AS (SELECT id, ssn AS d FROM customers) SELECT id FROM c WHERE d LIKE '%3';
CREATE VIEW staged_distinct AS WITH c AS (SELECT * FROM customers) SELECT DISTINCT * FROM c;
CREATE VIEW staged_scalar AS WITH c AS (SELECT ssn FROM customers)
    SELECT id FROM orders WHERE 'SSN-1003' IN (SELECT * FROM c);
CREATE VIEW staged_unnamed AS SELECT id FROM (SELECT id, upper(ssn) FROM customers) a
    WHERE id || "upper(ssn)" LIKE '%3';
CREATE VIEW staged_renamed AS WITH c(a, b) AS (SELECT id, ssn FROM customers) SELECT a, b FROM c;
"""


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def shop(request):
    return Database(request.param, VIEWS, **DENIALS, row_filters=NORTH)


def test_a_star_yields_the_permitted_columns_and_rows(shop):
    names, rows = shop.run("SELECT * FROM customers")
    assert names == ["id", "name", "email", "region"]
    assert [row[0] for row in rows] == [1, 3]


def test_a_filter_applies_before_an_outer_join(shop):
    sql = "SELECT COUNT(*), COUNT(c.id) FROM orders o LEFT JOIN customers c ON c.id = customer_id"
    assert shop.rows(sql) == [(8, 5)]


def test_a_filtered_query_says_so_and_shows_no_filter(shop):
    checked = shop.guard.check("SELECT name FROM customers, orders")
    assert checked.filtered == ("shop.customers",)
    assert "north" not in checked.display_sql
    assert "ssn" not in repr(checked.tables)
    assert shop.guard.check("SELECT id FROM orders").filtered == ()


def test_a_filter_may_read_what_the_role_may_not(shop):
    condition = "ssn > 'SSN-1003' AND customers.id IN (SELECT employee_id FROM salaries)"
    guard = shop.guard_with(**DENIALS, row_filters={"customers": condition})
    guard.validate()
    sql = "WITH salaries AS (SELECT 1 AS employee_id) SELECT id FROM customers ORDER BY id"
    assert shop.raw(guard.check(sql).sql)[1] == [(4,), (5,)]


def test_every_filter_that_matches_applies(shop):
    guard = shop.guard_with(row_filters={"customers": "id = 1 OR id = 2", "shop.cust*": "id > 1"})
    assert shop.raw(guard.check("SELECT id FROM customers").sql)[1] == [(2,)]


def test_a_predicate_never_sees_a_hidden_row(shop):
    # A costly filter tempts the planner to try the query's own predicate first.
    condition = "id IN (SELECT customer_id FROM orders WHERE total < 100 AND status = 'deleted')"
    guard = shop.guard_with(row_filters={"customers": condition})
    trap = "json(name)" if shop.dialect == "sqlite" else "CAST(name AS INTEGER)"
    sql = f"SELECT id FROM customers WHERE CASE WHEN id = 2 THEN {trap} ELSE 1 END = 1"
    assert shop.raw(guard.check(sql).sql)[1] == [(3,)]


def test_a_view_over_permitted_data_runs_as_itself(shop):
    assert '"paid"' in shop.guard.check("SELECT * FROM paid").sql
    assert not shop.guard.is_filtered(shop.table("paid"))


@pytest.mark.parametrize(
    ("view", "columns"),
    [
        ("everyone", ["id", "name", "email", "region"]),
        ("renamed", ["who"]),
        ("masked", ["name"]),
        ("stacked", ["who"]),
        ("staged", ["id"]),
        ("nested", ["name"]),
    ],
)
def test_a_view_loses_what_it_takes_from_denied_columns_and_hidden_rows(shop, view, columns):
    names, rows = shop.run(f"SELECT * FROM {view}")
    assert (names, len(rows)) == (columns, 2)
    assert not LEAK.search(repr(rows))
    seen = shop.guard.visible(shop.table(view))
    assert (list(seen.column_names), seen.view_sql) == (columns, "")
    assert shop.guard.is_filtered(seen)
    unfiltered = shop.guard_with(**DENIALS).check(f"SELECT * FROM {view}")
    assert shop.raw(unfiltered.sql)[0] == columns


def test_a_view_aggregates_only_the_permitted_rows(shop):
    sql = "SELECT a.n + b.n FROM headcount a, headcount b"
    assert shop.rows(sql) == [(4,)]
    assert shop.guard.check(sql).filtered == ("shop.headcount",)


@pytest.mark.parametrize(
    "view",
    [
        *("pay", "pay_again", "sifted", "sorted", "by_position", "mixed", "ranked", "deep"),
        *(f"staged_{how}" for how in ("sifted", "distinct", "scalar", "unnamed", "renamed")),
    ],
)
def test_a_view_whose_rows_depend_on_denied_data_is_denied(shop, view):
    assert shop.guard.visible(shop.table(view)) is None
    with pytest.raises(Refused) as raised:
        shop.guard.check(f"SELECT COUNT(*) FROM {view}")
    assert raised.value.rule == "denied-table"
    assert "salaries" not in str(raised.value)


@pytest.mark.parametrize(
    "definition",
    ["", "SELECT a FROM unlisted", "SELECT fetch_pay(1)", "SELECT a FROM v", "NOT SQL"],
)
def test_a_view_that_cannot_be_traced_is_denied_only_under_a_policy(definition):
    view = table("db.v", "a", is_view=True, view_sql=definition)
    assert guard_over([view], {"db": "postgres"}).visible(view) is view
    assert guard_over([view], {"db": "postgres"}, **DENIALS).visible(view) is None


def test_a_view_cannot_pass_a_denied_column_to_an_earlier_with_entry():
    script = """CREATE VIEW v AS WITH a AS (SELECT id, status FROM orders),
        orders AS (SELECT id, ssn AS status FROM customers) SELECT * FROM a"""
    database = Database("sqlite", script, **DENIALS)
    assert LEAK.search(repr(database.raw("SELECT * FROM v")))
    assert database.guard.visible(database.table("v")) is None


@pytest.mark.parametrize(
    "body",
    [
        "FROM salaries UNION ALL FROM salaries WHERE false",
        "SELECT 1, 2 UNION ALL FROM salaries UNION ALL FROM salaries WHERE false",
        "FROM salaries INTERSECT FROM salaries",
        "SELECT 1 AS employee_id, 2 AS amount UNION BY NAME FROM salaries",
    ],
)
def test_a_recursive_entry_may_read_the_table_that_it_is_named_after(body):
    script = f"CREATE VIEW v AS WITH RECURSIVE salaries AS ({body}) FROM salaries"
    database = Database("duckdb", script, **DENIALS)
    assert LEAK.search(repr(database.raw("SELECT * FROM v")))
    assert database.guard.visible(database.table("v")) is None


@pytest.mark.parametrize(("dialect", "entry"), [("postgres", '"Löhne"'), ("sqlite", "LÖHNE")])
def test_a_view_tells_a_with_entry_from_a_table_as_its_engine_does(dialect, entry):
    definition = f"WITH {entry} AS (SELECT 1 AS amount) SELECT amount FROM löhne"
    view = table("db.v", "amount", is_view=True, view_sql=definition)
    guard = guard_over([view, table("db.löhne", "amount")], {"db": dialect}, deny_tables=("löhne",))
    assert guard.visible(view) is None


def test_a_sample_is_drawn_from_the_permitted_rows():
    database = Database("duckdb", row_filters={"orders": "id > 6"})
    for seed in range(5):
        sql = f"SELECT id FROM orders TABLESAMPLE reservoir(2 ROWS) REPEATABLE ({seed})"
        assert sorted(database.rows(sql)) == [(7,), (8,)]


def test_a_view_reads_the_table_of_its_own_schema():
    script = """CREATE SCHEMA hr; CREATE TABLE hr.orders AS SELECT 777001 AS id;
        CREATE VIEW hr.recent AS SELECT id FROM orders"""
    database = Database("duckdb", script, deny_tables=("hr.orders",))
    assert database.guard.visible(database.table("recent")) is None


@pytest.mark.parametrize(
    ("entry", "denied"),
    [
        ("hr.*", {"db.hr.pay", "hr.public.staff"}),
        ("PAY", {"db.hr.pay", "db.sales.pay"}),
        ("sales.pay", {"db.sales.pay"}),
        ("*pay", {"db.hr.pay", "db.sales.pay", "db.sales.repay"}),
        ("db.*.pa?", {"db.hr.pay", "db.sales.pay"}),
    ],
)
def test_entries_match_ends_of_ids(entry, denied):
    ids = ["db.hr.pay", "db.sales.pay", "db.sales.repay", "hr.public.staff", "db.shr.x"]
    tables = [table(id, "a") for id in ids]
    guard = guard_over(tables, {"db": "postgres", "hr": "postgres"}, deny_tables=(entry,))
    assert {each.id for each in tables if not guard.visible(each)} == denied


def test_a_description_loses_whatever_names_denied_things():
    pay = table("db.salaries", "id,amount")
    staff = replace(
        table("db.staff", "id"),
        columns=(Column("id", description="Joins to salaries."), Column("ssn"), Column("team")),
        description="One row per person. Keyed by SSN. See hr.reviews too.",
        primary_key=("ssn",),
        foreign_keys=(
            ForeignKey(("id",), pay.id, ("id",)),
            ForeignKey(("team",), "db.teams", ("id",)),
        ),
        upstream=(pay.id, "db.teams"),
    )
    tables = [pay, staff, table("db.teams", "id")]
    access = {"deny_tables": ("salaries", "hr.*"), "deny_columns": ("staff.ssn",)}
    seen = guard_over(tables, {"db": "mysql"}, **access).visible(staff)
    assert seen.description == "One row per person."
    assert seen.upstream == ("db.teams",)
    assert [key.table for key in seen.foreign_keys] == ["db.teams"]
    assert not any(word in repr(seen).lower() for word in ("ssn", "salaries"))


def test_the_copies_that_a_file_keeps_share_their_originals_terms():
    staff = table("staff", "name,pay,pay_text")
    totals = replace(table("staff_totals", "name,pay"), source="staff", upstream=("staff",))

    def seen(what, **access):
        return guard_over([staff, totals], {"staff": "duckdb"}, **access).visible(what)

    assert seen(staff, deny_columns=("staff.pay",)).column_names == ("name",)
    assert seen(totals, deny_columns=("staff.pay",)).column_names == ("name",)
    assert seen(totals, deny_tables=("staff",)) is None
    assert seen(totals, row_filters={"staff": "pay > 1"}) is None


@pytest.mark.parametrize(
    ("question", "name", "withheld"),
    [
        ("Average salary?", "staff", True),
        ("List the salaries by region", "staff", True),
        ("What is each date of birth?", "staff", True),
        ("What bonus did Ada get?", "staff", True),
        ("员工的工资是多少", "staff", True),
        ("Show the performance review for Ada", "PerformanceReviews", True),
        ("How many staff?", "staff", False),
        ("What is each hire date?", "staff", False),
        ("Staff per salary band", "staff", False),
        ("How is our performance?", "PerformanceReviews", False),
    ],
)
def test_a_question_that_plainly_names_a_denied_thing(question, name, withheld):
    tables = {
        "staff": table("db.staff", "region,hire_date,salary_band,salary,BirthDate,bonus_usd,工资"),
        "PerformanceReviews": table("db.PerformanceReviews", "score"),
    }
    columns = tuple(f"staff.{column}" for column in ("salary", "birthdate", "bonus_usd", "工资"))
    guard = guard_over(
        tables.values(), {"db": "sqlite"}, deny_tables=("perf*",), deny_columns=columns
    )
    assert guard.withheld(question, guard.visible(tables[name]) or tables[name]) is withheld


@pytest.mark.parametrize(
    ("access", "message"),
    [
        ({"deny_tables": ("salarys",)}, "matches no table.*shop.salaries"),
        ({"deny_tables": ("hr.salaries",)}, "matches no table"),
        ({"deny_tables": ("shpo.*",)}, "matches no table.*shop"),
        ({"deny_tables": ("salaries.*",)}, "matches no table.*salaries"),
        ({"deny_tables": ("*.salaies",)}, "matches no table.*salaries"),
        ({"deny_columns": ("customer.*",)}, "matches no table"),
        ({"deny_columns": ("customers.emial*",)}, "matches no column.*email"),
        ({"deny_columns": ("customers.snn",)}, "matches no column.*ssn"),
        ({"deny_columns": ("*.snn",)}, "matches no column"),
        ({"deny_columns": ("customer.ssn",)}, "matches no table"),
        ({"deny_columns": ("ssn",)}, r"\*\.ssn"),
        ({"row_filters": {"customer": "id = 1"}}, "matches no table"),
        ({"row_filters": {"customers": "regoin = 'north'"}}, "no column 'regoin'.*region"),
        ({"row_filters": {"customers": 'region <> "north"'}}, "no column 'north'"),
        ({"row_filters": {"customers": "region = "}}, "Syntax error"),
        ({"row_filters": {"customers": "1) OR (1"}}, "Syntax error"),
        ({"row_filters": {"customers": "1; DROP TABLE orders"}}, "one statement"),
        ({"row_filters": {"customers": "SELECT 1"}}, "not a condition"),
        ({"row_filters": {"customers": "region north"}}, "not a condition"),
        ({"row_filters": {"*": "region = 'north'"}}, "does not fit shop.orders"),
    ],
)
def test_a_mistyped_entry_is_an_error(access, message):
    database = Database("sqlite", **access)
    with pytest.raises(BadInput, match=message):
        database.guard.validate(lambda: database.tables)


def test_a_wildcard_may_match_nothing():
    database = Database(
        "sqlite",
        deny_tables=("salaries", "hr.*", "*_private"),
        deny_columns=("*.password", "hr.*.ssn", "customers.card_*"),
        row_filters={"crm.*": "owner = 'me'"},
    )
    database.guard.validate(lambda: database.tables)
    assert database.rows("SELECT COUNT(*) FROM customers") == [(5,)]


def test_entries_for_a_source_that_is_not_open_can_be_declared():
    entries = {"deny_tables": ("salaries", "hr.pay"), "deny_columns": ("*.ssn", "crm.leads.phone")}
    with pytest.raises(BadInput, match="may_be_absent"):
        case_guard("sqlite", **entries).validate()
    case_guard("sqlite", **entries, may_be_absent=("hr.pay", "crm.leads.phone")).validate()


def test_a_broken_filter_refuses_its_table_without_showing_itself():
    with pytest.raises(Refused) as raised:
        case_guard("sqlite", row_filters={"customers": "snn = 1"}).check("SELECT 1 FROM customers")
    assert raised.value.rule == "row-filter"
    assert "ssn" not in str(raised.value)
