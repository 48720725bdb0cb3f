"""MySQL and MariaDB."""

from sqlglot import exp

from leadline.dialects.dialect import Dialect
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.rules import (
    Calls,
    Naming,
    Scoping,
    Syntax,
    SystemTables,
    function_names,
    unit_at,
)
from leadline.dialects.spelling import JSON_ARROWS, infix

DIALECT = Dialect(
    "mysql",
    "MySQL",
    quote_mark="`",
    like_ignores_case=True,
    calls=Calls(
        function_names("mysql"),
        units=unit_at(0, "timestampdiff timestampadd", arguments=3)
        | unit_at(0, "get_format", arguments=2),
    ),
    system=SystemTables(schemas=("mysql", "performance_schema", "sys")),
    scoping=Scoping(naming=Naming.TEXT_IF_COMPUTED, longest_name=255, dummy_table="DUAL"),
    syntax=Syntax(
        # MariaDB has the operator REGEXP but not the function.
        transforms={**JSON_ARROWS, exp.RegexpLike: infix("REGEXP")},
        parsed_calls=frozenset({"CONVERT"}),
        executable_comments=True,
    ),
    from_sqlite=Phrases(
        DatePhrases(
            "DATE_ADD(:t, INTERVAL (:n) {unit})",
            "CAST(DATE_FORMAT(:t, '{floor}') AS DATETIME)",
            "(DAYOFWEEK(:t) - 1)",
            "CAST(TIMESTAMPDIFF(SECOND, '1970-01-01', :t) AS DOUBLE)",
            zoneless="DATETIME",
        ),
        # GROUP_CONCAT passes over a NULL, and so would read another row.
        beside_extreme="NULLIF(SUBSTRING_INDEX(GROUP_CONCAT(COALESCE(:value, '\x1e') "
        "ORDER BY :key IS NULL, :key {order} SEPARATOR '\x1f'), '\x1f', 1), '\x1e')",
        whole_quotient="CAST(TRUNCATE(:x / :y, 0) AS SIGNED)",
    ),
)
