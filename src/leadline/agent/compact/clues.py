"""Points a small model at the tables, columns and values that a question's words name."""

from dataclasses import dataclass
from itertools import pairwise

from leadline.agent.compact.names import Names
from leadline.core.matching import is_filler, singular, words

MOST_TABLES = 4
MOST_LOOSE_COLUMNS = 2
ROOT_LETTERS = 5

_CONNECTIVES = frozenset({"at", "by", "has", "in", "is", "of", "on", "ref", "the", "to"})


@dataclass(frozen=True, slots=True)
class _Clue:
    text: str
    is_named: bool
    explains: set[str]


def clues(question: str, names: Names) -> list[str]:
    """Outline the fewest tables that explain the question, as in `shop(city = 'Oslo', size)`."""
    asked = words(question)
    stems = _stems(question) | {singular(first + second) for first, second in pairwise(asked)}
    explained = set().union(*(_clue(name, names, stems, set()).explains for name in names.tables))
    spare = {singular(word) for word in asked if not is_filler(word)} - explained
    roots = {word[:ROOT_LETTERS] for word in spare if len(word) > 2}
    candidates = [_clue(name, names, stems, roots) for name in names.tables]
    chosen: list[str] = []
    explained = set()
    while candidates and len(chosen) < MOST_TABLES:
        best = max(candidates, key=lambda clue: (clue.is_named, len(clue.explains - explained)))
        candidates.remove(best)
        if best.is_named or best.explains - explained:
            chosen.append(best.text)
            explained |= best.explains
    return chosen


def _clue(name: str, names: Names, stems: set[str], roots: set[str]) -> _Clue:
    """`roots` begin the words that name nothing whole, and so may name part of a column."""
    own = _stems(name)
    is_named = bool(own) and own <= stems
    explains = set(own) if is_named else _roots(own) & roots
    found: list[str] = []
    loose: list[str] = []
    for column in names.tables[name].columns:
        plain = names.column(column.column.name)
        parts = _stems(plain)
        telling = parts - own or parts
        if column.matches:
            found.append(f"{plain} = {' or '.join(map(_quoted, column.matches))}")
            explains |= parts & stems
            explains.update(stem for value in column.matches for stem in _stems(value))
        elif telling and telling <= stems:
            found.append(plain)
            explains |= parts & stems
        elif (shared := _roots(telling) & roots) and "id" not in parts:
            loose.append(plain)
            explains |= shared
    return _Clue(f"{name}({', '.join(found + loose[:MOST_LOOSE_COLUMNS])})", is_named, explains)


def _stems(text: str) -> set[str]:
    return {singular(word) for word in words(text)} - _CONNECTIVES


def _roots(stems: set[str]) -> set[str]:
    return {stem[:ROOT_LETTERS] for stem in stems}


def _quoted(value: str) -> str:
    return "'" + " ".join(value.split()).replace("'", "''") + "'"
