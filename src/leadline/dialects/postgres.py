from leadline.dialects.dialect import Case, Dialect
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
from leadline.dialects.spelling import JSON_ARROWS

DIALECT = Dialect(
    "postgres",
    "PostgreSQL",
    case=Case.LOWER,
    calls=Calls(
        function_names("postgres"),
        table_functions=each(
            "generate_series generate_subscripts unnest regexp_matches regexp_split_to_table "
            "string_to_table json_object_keys jsonb_object_keys jsonb_path_query "
            "json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset",
            (),
        )
        | each("json_each jsonb_each json_each_text jsonb_each_text", ("key", "value"))
        | each(
            "json_array_elements jsonb_array_elements "
            "json_array_elements_text jsonb_array_elements_text",
            ("value",),
        ),
        schema="pg_catalog",
        any_in_from=True,
        as_fields=True,
    ),
    system=SystemTables(
        schemas=("pg_catalog", "pg_toast", "pg_temp"), prefixes=("pg_",), as_types=True
    ),
    scoping=Scoping(
        naming=Naming.FUNCTION, values_prefix="column", whole_rows=True, views_use_search_path=True
    ),
    syntax=Syntax(transforms=JSON_ARROWS, whole_intervals=True, fence=("offset", "0")),
    from_sqlite=Phrases(
        DatePhrases(
            ":t + :n * INTERVAL '1 {unit}'",
            "DATE_TRUNC('{unit}', :t)",
            "CAST(EXTRACT(DOW FROM :t) AS INT)",
            "EXTRACT(EPOCH FROM :t)",
        ),
        beside_extreme="(ARRAY_AGG(:value ORDER BY :key {order} NULLS LAST))[1]",
        whole_quotient="DIV(:x, :y)",
        rounds_only_decimals=True,
    ),
)
