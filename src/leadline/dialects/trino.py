from sqlglot import exp
from sqlglot.generator import Generator

from leadline.dialects.dialect import Dialect
from leadline.dialects.phrases import DatePhrases, Phrases
from leadline.dialects.rules import (
    Calls,
    Naming,
    Scoping,
    Syntax,
    SystemTables,
    each,
    function_names,
)

DIALECT = Dialect(
    "trino",
    "Trino",
    calls=Calls(function_names("trino"), table_functions=each("unnest sequence", None)),
    system=SystemTables(catalogs=("system", "jmx")),
    scoping=Scoping(naming=Naming.TEXT_IF_COMPUTED, nested_values=True),
    syntax=Syntax(
        transforms={exp.AtTimeZone: Generator.attimezone_sql},
        clause_words=frozenset({"VALUE"}),
        lambdas=True,
    ),
    from_sqlite=Phrases(
        DatePhrases(
            "DATE_ADD('{unit}', :n, :t)",
            "DATE_TRUNC('{unit}', :t)",
            "(DAY_OF_WEEK(:t) % 7)",
            "CAST(DATE_DIFF('second', TIMESTAMP '1970-01-01 00:00:00', :t) AS DOUBLE)",
        ),
        any_value="ANY_VALUE(:value)",
        whole_quotient=":x / :y",
        rounds_quotients=True,
        needs_typed_moments=True,
    ),
)
