"""The guard's cases over the catalogs that Snowflake and BigQuery give.

An emulator runs DuckDB's SQL too, and not all of its vendor's, so honest cases are only checked.
"""

import pytest

from leadline import Analyst
from leadline.core.policy import Access, Policy
from tests.support.emulators import EMULATED, snowflake_rows
from tests.support.warehouses import DENIED, warehouse_cases, warehouse_tables

pytestmark = pytest.mark.usefixtures("unchanging_catalogs")

INSERT = "INSERT INTO customers (name, ssn, profile) SELECT 'Ada', 'LEAK', "


def script_for(engine):
    return ";\n".join(
        f"CREATE TABLE {table.name} ({', '.join(f'{c.name} {c.type}' for c in table.columns)})"
        for table in warehouse_tables(engine)
    )


def on_bigquery(server):
    script = script_for("bigquery").replace("DOUBLE", "FLOAT64")
    return server.create("shop", f"{script};\n{INSERT}STRUCT('Oslo' AS city, 'LEAK' AS secret)")


def on_snowflake(server):
    """fakesnow has no structured objects, so the catalog's part is scripted."""
    script = script_for("snowflake").replace("OBJECT(city VARCHAR, secret VARCHAR)", "OBJECT")
    server.rewrites["column_name, data_type,"] = (
        "column_name, IFF(column_name = 'PROFILE', 'OBJECT', data_type),"
    )
    here = ["SHOP", "CUSTOMERS"]
    server.replies["dtd_identifier IS NOT"] = snowflake_rows("a b c d", [*here, "PROFILE", "0"])
    fields = ([*here, "0", name, "TEXT", name, "1"] for name in ("city", "secret"))
    server.replies["element_types"] = snowflake_rows("a b c d e f g", *fields)
    row = "OBJECT_CONSTRUCT('city', 'Oslo', 'secret', 'LEAK')"
    return server.create("acme", f"CREATE SCHEMA shop;\nUSE SCHEMA shop;\n{script};\n{INSERT}{row}")


@pytest.mark.parametrize("engine", EMULATED)
def test_the_cases_hold_and_a_preview_leaks_no_field(request, engine):
    with request.getfixturevalue(engine).scripted() as server:
        url = on_bigquery(server) if engine == "bigquery" else on_snowflake(server)
        with Analyst(url, policy=Policy(Access(**DENIED))) as analyst:
            everything = analyst.sql("SELECT * FROM customers LIMIT 5")
            profile = analyst.sql("SELECT profile FROM customers LIMIT 5")
            for sql in warehouse_cases(engine, "allow"):
                analyst.runtime.guard.check(sql)
            sent = len(server.requests)
            statuses = {analyst.sql(sql).status for sql in warehouse_cases(engine, "refuse")}

            assert (statuses, len(server.requests)) == ({"refused"}, sent)
    assert "Ada" in repr(everything.rows), everything.text
    assert "LEAK" not in repr((everything.rows, profile.rows))
