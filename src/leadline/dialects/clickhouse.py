from leadline.dialects.dialect import Case, Dialect
from leadline.dialects.rules import Scoping, SystemTables

DIALECT = Dialect(
    "clickhouse",
    "ClickHouse",
    backslash_in_names=True,
    case=Case.EXACT,
    lowers_only_ascii=True,
    system=SystemTables(schemas=("system",)),
    scoping=Scoping(),
)
