from leadline.dialects.dialect import CostUnit, Dialect
from leadline.dialects.rules import Scoping, SystemTables

DIALECT = Dialect(
    "spark",
    "Spark",
    quote_mark="`",
    cost_unit=CostUnit.BYTES,
    system=SystemTables(catalogs=("system",)),
    scoping=Scoping(nested_values=True),
)
