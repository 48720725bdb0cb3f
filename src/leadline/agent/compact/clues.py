"""Points a small model at the tables, columns and values that a question's words name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from leadline.agent.compact.names import Names, spelt_out, stems_of
from leadline.core.briefing import ShownTable
from leadline.core.matching import is_filler, singular, words

MOST_TABLES = 4
MOST_LOOSE_COLUMNS = 2
ROOT_LETTERS = 5

_Linked = dict[tuple[str, str], list[str]]


@dataclass(frozen=True, slots=True)
class _Clue:
    text: str
    is_named: bool
    explains: set[str]


def clues(question: str, names: Names) -> list[str]:
    """Outline the fewest tables that explain the question, as in `shop(city = 'Oslo', size)`."""
    asked, linked = words(question), linked_values(list(names.tables.values()))
    stems = stems_of(question) | {singular(first + second) for first, second in pairwise(asked)}
    explained = set().union(
        *(_clue(name, names, linked, stems, set()).explains for name in names.tables)
    )
    spare = {singular(word) for word in asked if not is_filler(word)} - explained
    roots = {word[:ROOT_LETTERS] for word in spare if len(word) > 2}
    candidates = [_clue(name, names, linked, stems, roots) for name in names.tables]
    chosen: list[str] = []
    explained = set()
    while candidates and len(chosen) < MOST_TABLES:
        best = max(candidates, key=lambda clue: (clue.is_named, len(clue.explains - explained)))
        candidates.remove(best)
        if best.is_named or best.explains - explained:
            chosen.append(best.text)
            explained |= best.explains
    return chosen


def linked_values(tables: Sequence[ShownTable]) -> _Linked:
    """Map each table's id and column to its matches, less Ford where Ford Motors matches too."""
    matches = {
        (shown.table.id, each.column.name): each.matches
        for shown in tables
        for each in shown.columns
    }
    phrases = [
        stems_of(value) for values in matches.values() for value in values if ":" not in value
    ]

    def is_meant(value: str) -> bool:
        stems = stems_of(value)
        if ":" in value:
            # Asked for a balance, nobody means the account Opening-Balances.
            leaf = stems_of(value.rpartition(":")[2])
            return len(leaf) < 2 or "balance" not in leaf
        return not stems or not any(stems < phrase for phrase in phrases)

    return {key: list(filter(is_meant, values)) for key, values in matches.items()}


def _clue(name: str, names: Names, linked: _Linked, stems: set[str], roots: set[str]) -> _Clue:
    """`roots` begin the words that name nothing whole, and so may name part of a column."""
    own = stems_of(name)
    is_named = bool(own) and own <= stems
    explains = set(own) if is_named else _roots(own) & roots
    found: list[str] = []
    loose: list[str] = []
    for column in names.tables[name].columns:
        plain = names.column(column.column.name)
        parts = stems_of(plain)
        parts = whole if (whole := stems_of(spelt_out(plain))) - own <= stems else parts
        telling = parts - own or parts
        if matches := linked[names.tables[name].table.id, column.column.name]:
            found.append(f"{plain} = {' or '.join(map(_quoted, matches))}")
            explains |= parts & stems
            explains.update(stem for value in matches for stem in stems_of(value))
        elif telling and telling <= stems:
            found.append(plain)
            explains |= parts & stems
        elif (shared := _roots(telling) & roots) and "id" not in parts:
            loose.append(plain)
            explains |= shared
    return _Clue(f"{name}({', '.join(found + loose[:MOST_LOOSE_COLUMNS])})", is_named, explains)


def _roots(stems: set[str]) -> set[str]:
    return {stem[:ROOT_LETTERS] for stem in stems}


def _quoted(value: str) -> str:
    return "'" + " ".join(value.split()).replace("'", "''") + "'"
