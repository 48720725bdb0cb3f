"""The table of days that cumulative and offset metrics are joined to, or a stand-in for it."""

from collections.abc import Sequence

from sqlglot import exp, parse_one

from leadline.catalog.semantic.definitions import Spec
from leadline.core.tables import Table
from leadline.dialects import dialect_named
from leadline.dialects.metrics import REWRITES
from leadline.knowledge.metrics.transpiling import transpiled

COLUMN = "date_day"
_DIGITS = " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10))
# DISTINCT keeps MySQL from joining the facts to all 100,000 days before it filters them.
_DAYS = f"""
WITH digits AS ({_DIGITS})
SELECT DISTINCT days.{COLUMN}
FROM (
    SELECT DATE_ADD(
        CAST('1900-01-01' AS DATE), a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n, DAY
    ) AS {COLUMN}
    FROM digits AS a CROSS JOIN digits AS b CROSS JOIN digits AS c
    CROSS JOIN digits AS d CROSS JOIN digits AS e
) AS days
CROSS JOIN (SELECT MIN(moment) AS earliest, MAX(moment) AS latest FROM moments) AS span
WHERE DATE_TRUNC('year', days.{COLUMN})
    BETWEEN DATE_TRUNC('year', span.earliest) AND DATE_TRUNC('year', span.latest)
"""


def declared(spine: Spec, table: Table, dialect: str) -> str:
    name, grain = map(spine["primary_column"].get, ("name", "time_granularity"))
    if dialect not in REWRITES:
        return dialect_named(dialect).quote(*table.path)
    # Where a time is text, a day may be stored with midnight after it, and so equal no other.
    start = exp.TimestampTrunc(this=exp.column(name), unit=exp.var(grain))
    others = (exp.column(c, quoted=True) for c in table.column_names if c.lower() != name.lower())
    days = exp.select(exp.alias_(start, name), *others)
    days = days.from_(dialect_named(dialect).quote(*table.path), dialect=dialect)
    return f"({transpiled(days, dialect)})"


def days_of(times: Sequence[tuple[str, str]], dialect: str) -> str:
    """Return a subquery of every day of the years that these tables' time expressions span."""
    first, *others = (
        exp.select(exp.alias_(parse_one(expr, dialect=dialect), "moment")).from_(
            table, dialect=dialect
        )
        for table, expr in times
    )
    days = parse_one(_DAYS)
    moments = next(each for each in days.find_all(exp.Table) if each.name == "moments")
    moments.replace(
        (exp.union(first, *others, distinct=False) if others else first).subquery("moments")
    )
    return f"({transpiled(days, dialect)})"
