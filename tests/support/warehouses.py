"""The tables and the cases of tests/cases/guard-ENGINE.sql, for the four warehouses."""

from leadline.core.tables import Column, Table, table_id
from tests.support.guarded import CASES, guard_over

ENGINES = ("bigquery", "clickhouse", "snowflake", "spark")
DENIED = {"deny_tables": ("salaries",), "deny_columns": ("customers.ssn", "*.secret")}

_SCHEMAS = {
    "bigquery": ("acme-prod", "shop"),
    "clickhouse": ("shop",),
    "snowflake": ("ACME", "SHOP"),
    "spark": ("spark_catalog", "shop"),
}
_PLAIN = {"id": "INT", "customer_id": "INT", "total": "DOUBLE", "created_at": "DATE"}
_ANGLED = {
    "tags": "ARRAY<STRING>",
    "profile": "STRUCT<city STRING, secret STRING>",
    "contacts": "ARRAY<STRUCT<kind STRING, secret STRING>>",
}
_NESTED = {
    "bigquery": {**_ANGLED, "payload": "JSON"},
    "spark": {**_ANGLED, "payload": "STRING"},
    "snowflake": {
        "tags": "ARRAY",
        "profile": "OBJECT(city VARCHAR, secret VARCHAR)",
        "payload": "VARIANT",
    },
    "clickhouse": {
        "tags": "Array(String)",
        "profile": "Tuple(city String, secret String)",
        "contacts": "Array(Tuple(kind String, secret String))",
        "payload": "String",
        "visits.page": "Array(String)",
        "visits.secret": "Array(String)",
    },
}


def warehouse_table(engine, name, columns, **details):
    fold = str.upper if engine == "snowflake" else str
    types = _PLAIN | _NESTED[engine]
    described = tuple(Column(fold(each), types.get(each, "String")) for each in columns.split())
    native = (*_SCHEMAS[engine], fold(name))
    return Table(table_id("dw", *native[-2:]), described, "dw", native, **details)


def warehouse_tables(engine):
    listed = {
        "customers": f"id name email ssn region {' '.join(_NESTED[engine])}",
        "orders": "id customer_id total status created_at",
        "salaries": "employee_id amount",
        "events_20240101": "name region",
        "events_20240102": "name region device",
    }
    return [warehouse_table(engine, name, columns) for name, columns in listed.items()]


def warehouse_guard(engine, *more, **access):
    return guard_over([*warehouse_tables(engine), *more], {"dw": engine}, **access)


def warehouse_cases(engine, expect):
    """List the statements under the heading `-- allow` or `-- refuse`."""
    cases, heading = [], ""
    for line in (CASES / f"guard-{engine}.sql").read_text(encoding="utf-8").splitlines():
        if line.startswith("--"):
            heading = line[3:]
        elif heading == expect:
            cases.append(line)
    return cases
