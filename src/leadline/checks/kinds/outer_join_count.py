"""A COUNT(*) that gives 1, not 0, for a row for which an outer join finds nothing."""

from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.building import QueryDraft
from leadline.checks.counting import said_to_count
from leadline.checks.inspection import Finding, Inspection
from leadline.checks.joins import unsettled
from leadline.checks.once_each import row_identity
from leadline.checks.totals import AggregateCall, Path, measures_of, paths, select_of
from leadline.query import Relation, ResolvedQuery


def check(inspection: Inspection) -> Iterator[Finding]:
    query = inspection.query
    for total in inspection.totals:
        takes_any_row = total.value is None or isinstance(total.value, exp.Literal)
        if not isinstance(total.call, exp.Count) or not takes_any_row or total.is_distinct:
            continue
        meant = said_to_count(inspection, total)
        for path in _optional_paths(query, total.select):
            if _minds_the_unmatched(inspection, total, path):
                continue
            is_said = meant is not None and meant[: len(path)] == path
            if is_said or (meant is None and _sets_the_rows(inspection, path[-1])):
                yield _finding(inspection, total, path, is_said=is_said)


def _finding(inspection: Inspection, total: AggregateCall, path: Path, *, is_said: bool) -> Finding:
    query, optional = inspection.query, path[-1]
    draft = QueryDraft(query)
    draft[total.call].set("this", row_identity(inspection, draft, [path])[0])
    joins = (relation.join for relation in query.relations(select_of(optional)))
    return Finding(
        f"A row that has no match in {optional.title} is counted as if it had one.",
        tuple(origin for join in filter(None, joins) for origin in query.origins(join)),
        remedy=f"Counting only rows of {optional.title}",
        suggestion=draft.query,
        weight="error" if is_said or query.group_keys(total.select) else "warning",
        # Where two tables repeat the rows, this is not the only flaw of the count.
        certain=is_said and _sets_the_rows(inspection, optional),
    )


def _optional(query: ResolvedQuery, select: exp.Select) -> list[Relation]:
    """List the relations that an outer join may fill with NULLs."""
    relations, found = query.relations(select), []
    for at, relation in enumerate(relations):
        side = relation.join.side if relation.join else ""
        found += relations[:at] if side in ("RIGHT", "FULL") else []
        found += [relation] if side in ("LEFT", "FULL") else []
    return found


def _optional_paths(query: ResolvedQuery, select: exp.Select) -> list[Path]:
    starts = (path[: at + 1] for path in paths(query, select) for at in range(len(path)))
    return [p for p in dict.fromkeys(starts) if p[-1] in _optional(query, select_of(p[-1]))]


def _sets_the_rows(inspection: Inspection, relation: Relation) -> bool:
    """Whether the join has a row for each of this relation's, which is not merely looked up."""
    select = select_of(relation)
    optional = _optional(inspection.query, select)
    kept = [each for each in inspection.query.relations(select) if each not in optional]
    return (
        bool(kept)
        and relation in unsettled(inspection, select, kept)
        and not unsettled(inspection, select, [*kept, relation])
    )


def _minds_the_unmatched(inspection: Inspection, total: AggregateCall, path: Path) -> bool:
    """Whether the query picks, groups or counts them apart, as `WHERE o.id IS NULL` does."""
    query = inspection.query
    counts = [t.value for t in inspection.totals if t.select is total.select and t.is_count]
    own_filter = total.call.parent if isinstance(total.call.parent, exp.Filter) else None
    for depth, relation in enumerate(path):
        parts = [select_of(relation).args.get("where")]
        parts += [] if depth else [*query.group_keys(total.select), *counts, own_filter]
        columns = (column for part in filter(None, parts) for column in part.find_all(exp.Column))
        below = path[depth:]
        if any(m.path[: len(below)] == below for c in columns for m in measures_of(query, c)):
            return True
    return False
