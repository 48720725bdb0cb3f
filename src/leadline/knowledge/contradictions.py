"""Finds where a new query departs from one that the team verified for the same matter."""

import re
from collections.abc import Iterator

from sqlglot import exp

from leadline.checks.names import parts
from leadline.core.matching import is_filler, stems
from leadline.core.notes import Note
from leadline.core.vocabulary import ASKING
from leadline.core.wording import listed
from leadline.knowledge.conditions import Condition, conditions_of, restricted
from leadline.knowledge.team import TeamKnowledge
from leadline.query import ResolvedQuery
from leadline.query.trees import aggregates

_KIND = "contradicts_verified"
_BREAKDOWN = re.compile(r"\b(?:by|per|each) \w+", re.IGNORECASE)
_MEASURING = frozenset({"total", "overall", "number", "count", "many", "much", "each", "per"})


def contradictions(team: TeamKnowledge, query: ResolvedQuery) -> Iterator[Note]:
    """Compare with each similar verified query whose whole subject the question also has."""
    asked, read = stems(team.question), {table.id for table in query.tables}
    for entry in team.similar:
        checked = team.gateway.permits(entry["sql"])
        verified = checked and team.gateway.resolve(checked)
        if not verified or read.isdisjoint(table.id for table in verified.tables):
            continue
        stated, implied = list[Condition](), list[Condition]()
        for each in conditions_of(verified):
            (stated if _is_stated(each, entry["question"]) else implied).append(each)
        subject = _subject(entry["question"], verified, stated)
        if not subject or not subject <= asked:
            continue
        lead = f"This differs from the query verified for “{entry['question']}”, which"
        lacking = [
            each
            for each in implied
            if each.table.id in read
            and not (each.is_named_by(query) or each.is_spoken_of(team.question))
        ]
        if lacking:
            tests = listed(each.test.sql(verified.dialect) for each in lacking)
            text = f"{lead} keeps only the rows where {tests}."
            yield Note(_KIND, text, "warning", (), (), True, restricted(query, lacking).sql(), text)
            return
        theirs, ours = _sums(verified), _sums(query)
        if theirs and ours and theirs.keys().isdisjoint(ours):
            yield Note(_KIND, f"{lead} adds up {listed(theirs.values())}.", "warning")
            return


def _is_stated(condition: Condition, question: str) -> bool:
    """Whether a question itself asks for a condition: by a word, a figure, or a period."""
    literals = " ".join(each.name for each in condition.test.find_all(exp.Literal))
    is_dated = any(word.isdigit() and len(word) == len("yyyy") for word in stems(literals))
    return is_dated or condition.is_spoken_of(question) or bool(stems(literals) & stems(question))


def _subject(question: str, query: ResolvedQuery, stated: list[Condition]) -> set[str]:
    """Keep the words of a question that say what is measured, and not for whom or by what."""
    keys = [key for select in query.selects() for key in query.group_keys(select)]
    nodes = (n for each in (*keys, *(c.test for c in stated)) for n in each.walk())
    names = " ".join(part for node in nodes for part in parts(node.name))
    said = stems(_BREAKDOWN.sub(" ", question)) - stems(names) - _MEASURING - ASKING
    return {word for word in said if not (is_filler(word) or word.isdigit())}


def _sums(query: ResolvedQuery) -> dict[frozenset[tuple[str, str]], str]:
    """Give what each SUM adds up, by the stored columns that go into it."""
    calls = (call for select in query.selects() for call in aggregates(select))
    return {
        frozenset((table.id, column.name) for table, column in query.origins(call)): call.this.sql()
        for call in calls
        if isinstance(call, exp.Sum)
    }
