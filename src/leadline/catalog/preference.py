"""Chooses among lookalikes for one question: the one that it names, or else the one in use."""

import re
from collections.abc import Sequence

from leadline.catalog.lookalikes import TableUsage, judge
from leadline.catalog.names import marks_of, read_name
from leadline.catalog.question import ParsedQuestion
from leadline.catalog.words import name_terms, stem, words

_PLAIN_MARKS = {
    **dict.fromkeys(("raw", "bronze"), "raw"),
    **dict.fromkeys(("stg", "staging"), "staging"),
    **dict.fromkeys(("int", "intermediate"), "intermediate"),
    **dict.fromkeys(("deprecated", "obsolete", "legacy"), "deprecated"),
    **dict.fromkeys(("backup", "bak", "bkp"), "backup"),
    **dict.fromkeys(("archive", "archived"), "archive"),
    **dict.fromkeys(("tmp", "temporary"), "temporary"),
}
"""Marks that are seldom anything else, unlike `stage`, `base` or `test`, with what each means."""
_MAY_BE_MARKED = re.compile("|".join(_PLAIN_MARKS))
"""Far quicker than reading the name, which every candidate would need."""
_VERSION = re.compile(r"\bv(?:ersion )?(\d{1,6})\b", re.IGNORECASE)
_MOST_LISTED = 3


def is_sidelined(table_id: str, question: ParsedQuestion) -> bool:
    """Say whether a name marks a working table of a kind that the question does not mention."""
    if not _MAY_BE_MARKED.search(table_id.lower()):
        return False
    kinds = {_PLAIN_MARKS[mark] for mark in marks_of(table_id) if mark in _PLAIN_MARKS}
    return bool(kinds) and kinds.isdisjoint(_kinds_mentioned(question))


def prefer(question: ParsedQuestion, group: Sequence[TableUsage]) -> tuple[int, str] | None:
    """Return the position of the lookalike to put first, and why; None, if nothing tells."""
    asked = [_how_plainly_asked(question, usage) for usage in group]
    if singled_out := max(asked) > min(asked):
        eligible = [at for at, how in enumerate(asked) if how == max(asked)]
    else:
        # The table in use is no substitute if it lacks what the question needs.
        live = [at for at, usage in enumerate(group) if usage.usable] or range(len(group))
        covered = {at: _covered(question, group[at]) for at in live}
        eligible = [at for at in live if covered[at] == max(covered.values())]
    first, *others = (group[at] for at in eligible)
    verdict = judge(first, others, group)
    preferred = verdict.preferred if verdict else first.table
    winner = next(at for at, usage in enumerate(group) if usage.table is preferred)
    if singled_out:
        return winner, "the question asks for this one among its lookalikes"
    verdicts = ((usage, judge(usage, [group[winner]], group)) for usage in group)
    flaws = [f"{usage.table.id} ({verdict.why})" for usage, verdict in verdicts if verdict]
    return (winner, f"preferred to {', '.join(flaws[:_MOST_LISTED])}") if flaws else None


def _how_plainly_asked(question: ParsedQuestion, usage: TableUsage) -> tuple[bool, int]:
    """Say whether a question spells out a table's name, and how many of its marks it has."""
    table = usage.table
    marks = marks_of(table.id)
    kinds = {_PLAIN_MARKS.get(mark) for mark in (*marks, usage.retired)}
    said = [stem(word) for word in words(question.text)]
    core = read_name(table.name).core
    beside_name = {
        neighbour
        for at, term in enumerate(said)
        if term in core
        for neighbour in said[max(at - 1, 0) : at + 2]
    }
    signs = [
        *(kind in kinds for kind in _kinds_mentioned(question)),
        *(stem(mark) in beside_name for mark in marks if mark not in _PLAIN_MARKS),
        str(usage.version) in _VERSION.findall(question.text),
    ]
    quoted = any(f"{mark}{table.name}{mark}" in question.text for mark in '`"')
    return quoted or question.spells_out(table.id), sum(signs)


def _kinds_mentioned(question: ParsedQuestion) -> set[str]:
    return {_PLAIN_MARKS[each.word] for each in question.mentions if each.word in _PLAIN_MARKS}


def _covered(question: ParsedQuestion, usage: TableUsage) -> int:
    names = (usage.table.name, *usage.table.column_names)
    terms = {term for name in names for term in name_terms(name)}
    return sum(stem(word) in terms for word in question.topic_words)
