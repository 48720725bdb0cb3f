"""Talk to a source with no guard in front of it, to show what it does by itself."""

import re
import secrets

import sqlglot

from leadline.core.deadline import Deadline
from leadline.core.source import CheckedQuery
from leadline.core.values import jsonable, rows_of

PATIENT_S = 300


def unchecked(source, sql):
    tree = sqlglot.parse(sql, read=source.dialect, error_level=sqlglot.ErrorLevel.IGNORE)[0]
    return CheckedQuery(sql, sql, source.name, tree)


def stream(source, sql, deadline=None):
    return source.run(unchecked(source, sql), deadline or Deadline(PATIENT_S))


def fetch(source, sql, deadline=None):
    """Return the rows as `--json` would print them."""
    return [jsonable(row) for batch in stream(source, sql, deadline) for row in rows_of(batch)]


def estimate(source, sql):
    return source.estimate_rows(unchecked(source, sql), Deadline(PATIENT_S))


def tables_by_name(source):
    return {table.name: table for table in source.tables()}


def new_name():
    return f"db_{secrets.token_hex(4)}"


def spelt_for(engine, script):
    """Adapt a script of standard SQL, whose statements each end a line."""
    if engine in ("trino", "spark", "bigquery"):
        script = script.replace(" PRIMARY KEY", "")
        script = re.sub(r"'(\d{4}-\d\d-\d\d)'", r"DATE '\1'", script)
    if engine == "bigquery":
        script = re.sub(
            r"DECIMAL\([\d,]+\)", "NUMERIC", re.sub(r"VARCHAR\(\d+\)", "STRING", script)
        )
        script = re.sub(r", (orders \w)\b", r" CROSS JOIN \1", script).replace("O''N", "O\\'N")
    if engine == "clickhouse":
        script = script.replace(" PRIMARY KEY", " NOT NULL")
        script = re.sub(r"(VARCHAR|DECIMAL)\([\d,]+\)(?=[,)])", r"Nullable(\g<0>)", script)
        script = re.sub(r"(CREATE TABLE \w+ \(.*\))(?=;)", r"\1 ORDER BY ()", script)
        script = re.sub(r"(CREATE TABLE \w+) AS", r"\1 ORDER BY () AS", script)
    return script
