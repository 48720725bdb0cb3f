from leadline.dialects.dialect import CostUnit, Dialect
from leadline.dialects.rules import Scoping, SystemTables

DIALECT = Dialect(
    "bigquery",
    "BigQuery",
    quote_mark="`",
    backslash_in_names=True,
    cost_unit=CostUnit.BYTES,
    system=SystemTables(prefixes=("__tables",)),
    scoping=Scoping(whole_rows=True, nested_values=True),
)
