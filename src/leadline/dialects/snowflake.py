from leadline.dialects.dialect import Case, CostUnit, Dialect
from leadline.dialects.rules import Scoping, SystemTables

DIALECT = Dialect(
    "snowflake",
    "Snowflake",
    case=Case.UPPER,
    cost_unit=CostUnit.BYTES,
    system=SystemTables(catalogs=("snowflake",)),
    scoping=Scoping(values_prefix="COLUMN"),
)
