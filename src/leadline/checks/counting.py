"""Works out whose rows a total takes, where its own columns do not say."""

import re
from collections.abc import Callable, Iterator

from sqlglot import exp

from leadline.checks.inspection import Inspection
from leadline.checks.joins import unsettled
from leadline.checks.names import parts, subject
from leadline.checks.totals import AggregateCall, Path, paths, select_of, stored_paths
from leadline.core.matching import singular, words
from leadline.core.tables import Table
from leadline.query import Relation
from leadline.query.trees import arms

_COUNTING = re.compile(r"(?:how many|number of|count of|count the|count all)((?: \w+){1,3})")
_COUNT_WORDS = {"n", "num", "number", "no", "of", "count", "cnt", "total", "nb"}


def counted_paths(inspection: Inspection, total: AggregateCall, among: list[Path]) -> list[Path]:
    """Keep the relations whose rows a total takes, unlike those in which it only looks up."""
    if total.measures:
        return [path for path in among if any(each.path == path for each in total.measures)]
    return [
        path
        for path in among
        if not any(unsettled(inspection, select_of(relation), [relation]) for relation in path)
    ]


def counted_tables(
    inspection: Inspection, wanted: Callable[[Table], object], *, distinct: bool
) -> Iterator[tuple[Relation, Table]]:
    """Yield once each wanted table whose rows go into a total, also by way of a UNION ALL."""
    query, seen = inspection.query, set[Relation]()
    waiting = [total for total in inspection.totals if distinct or not total.is_distinct]
    for total in waiting:
        tables = {p: table for p, table in stored_paths(query, total) if wanted(table)}
        for path in counted_paths(inspection, total, [p for p in tables if p[-1] not in seen]):
            seen.add(path[-1])
            yield path[-1], tables[path]
        for *_, relation in paths(query, total.select):
            union = relation.query and relation.query.unnest()
            if isinstance(union, exp.Union) and not union.args.get("distinct"):
                waiting += [AggregateCall(total.call, arm, None, (), False) for arm in arms(union)]


def said_to_count(inspection: Inspection, total: AggregateCall) -> Path | None:
    """Find the table that a count's alias names, or else the question's `how many ...`."""
    subjects = {subject(table): path for path, table in stored_paths(inspection.query, total)}
    holder = total.call.parent
    alias = parts(holder.alias) if isinstance(holder, exp.Alias) else ()
    nouns = [tuple(word for word in alias if word not in _COUNT_WORDS)]
    asked = _COUNTING.findall(" ".join(words(inspection.question)))
    if len(asked) == 1 and len(list(inspection.query.tree.find_all(exp.AggFunc))) == 1:
        said = asked[0].split()
        plural = next((at for at, word in enumerate(said) if singular(word) != word), -1)
        nouns += [tuple(map(singular, said[start : plural + 1])) for start in range(plural + 1)]
    ends = {key[-1:]: path for key, path in subjects.items()} | subjects
    return next((ends[noun] for noun in nouns if noun in ends), None)
