"""A filter that names a value, and misses its other spellings."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.effects import examples
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.names import title
from leadline.checks.spellings import alike, few_values, on_table, spelt_column, tally, tidied
from leadline.query import Origin


def check(inspection: Inspection) -> Iterator[Finding]:
    tests = list(_tests(inspection))
    for test, value, origin, written in tests:
        stored = few_values(inspection, value, origin)
        if stored is None:
            rows, column = (
                inspection.rows_in(origin.table, origin.column.name),
                on_table(value, origin),
            )
            near = rows.where(tidied(column).isin(*(tidied(exp.convert(each)) for each in written)))
            stored = {row[0]: row[1] for row in inspection.fact(tally(near, column))}
        # A query that names another spelling elsewhere is telling the two apart.
        named = {text for _, _, other, texts in tests if other == origin for text in texts}
        groups = alike({*stored, *written}, origin)
        missed = sorted(t for g in groups if {*g} & {*written} for t in g if t not in named)
        if missed:
            wider: exp.Expr = value.isin(*written, *missed)
            yield Finding(
                f"The filter on {title(origin)} misses other spellings of what it names.",
                (origin,),
                f"They are {examples(missed)}.",
                "Taking them too",
                QueryDraft(inspection.query).replace(
                    test,
                    exp.not_(wider)
                    if isinstance(test, exp.NEQ) or test.args.get("negate")
                    else wider,
                ),
            )


def _tests(inspection: Inspection) -> Iterator[tuple[exp.Expr, exp.Expr, Origin, list[str]]]:
    for test in inspection.query.tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Like):
        if isinstance(test, exp.Like) and {*test.expression.name} & {"%", "_"}:
            continue
        sides = list(test.iter_expressions())
        written = [side.name for side in sides if side.is_string]
        values = [side for side in sides if not side.is_string]
        is_named = len(values) == 1 and any(character.isalpha() for character in "".join(written))
        if is_named and (origin := spelt_column(inspection, values[0])):
            yield test, values[0], origin, written
