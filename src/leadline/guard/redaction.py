"""Describes tables without what the role may not see."""

import re
from collections.abc import Iterable
from dataclasses import replace

from leadline.core.tables import Column, ForeignKey, Table
from leadline.guard.clearances import Clearances
from leadline.guard.scope import Clearance

_WORD = re.compile(r"[^\W_]+")
_CAMEL_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")
_UNITS = {"amount", "amt", "number", "num", "no", "usd", "eur", "gbp", "annual", "base", "monthly"}


def redacted(clearance: Clearance, clearances: Clearances) -> Table:
    table, hidden = clearance.table, clearance.hidden

    def clean(text: str) -> str:
        if not text:
            return text
        sentences = _SENTENCE_END.split(text)
        kept = [part for part in sentences if not _names_denied(part, clearance, clearances)]
        return text if kept == sentences else " ".join(kept)

    def shown(column: Column) -> Column:
        if narrowed := clearance.narrowed.get(column.name):
            column = replace(column, type=narrowed.type.sql(clearances.engine_of(table).name))
        return (
            replace(column, description=clean(column.description)) if column.description else column
        )

    def follows(key: ForeignKey) -> bool:
        target = clearances.by_id(key.table)
        return bool(
            target and hidden.isdisjoint(key.columns) and target.hidden.isdisjoint(key.references)
        )

    shows_definition = table.is_view and not (clearance.withholds or clearance.reaches_hidden)
    return replace(
        table,
        columns=tuple(shown(column) for column in table.columns if column.name not in hidden),
        description=clean(table.description),
        primary_key=table.primary_key if hidden.isdisjoint(table.primary_key) else (),
        partition_columns=tuple(name for name in table.partition_columns if name not in hidden),
        foreign_keys=tuple(filter(follows, table.foreign_keys)),
        upstream=tuple(filter(clearances.by_id, table.upstream)),
        view_sql=table.view_sql if shows_definition else "",
        row_estimate=None if clearance.filtered else table.row_estimate,
    )


def asks_for_withheld(question: str, table: Table, clearance: Clearance | None) -> bool:
    if clearance is None:
        return _mentions(question, table.name)
    own = set(_words(table.name))
    # A word that also names a permitted column may well mean that one.
    permitted = {word for name in clearance.permitted for word in _words(name)}
    for name in clearance.hidden:
        core = [word for word in _words(name) if word not in own | _UNITS]
        if _mentions(question, name):
            longer = (other for other in clearance.permitted if _mentions(other, name))
            if not any(_mentions(question, other) for other in longer):
                return True
        elif core and not permitted.issuperset(core) and set(core) <= set(_words(question)):
            return True
    return False


def _names_denied(text: str, clearance: Clearance, clearances: Clearances) -> bool:
    rules = clearances.rules
    entries = [each.entry for each in rules.tables] + [each.entry for each in rules.columns]
    literal = {entry.rpartition(".")[2] for entry in entries}
    own = {name.casefold() for name in (clearance.table.name, *clearance.permitted)}
    names = {name for name in literal if "*" not in name and name.casefold() not in own}
    if any(_mentions(text, name) for name in names | clearance.hidden):
        return True
    # Wildcards are tried only on words that look like identifiers.
    return any(
        _names_denied_table(path, clearances) or any(p.matches_path(path) for p in rules.tables)
        for path in re.findall(r"\b[^\W_]+(?:[._]+[^\W_]+)+", text)
    )


def _names_denied_table(name: str, clearances: Clearances) -> bool:
    tables = clearances.lookup.named(name.rpartition(".")[2])
    return bool(tables) and all(map(clearances.rules.denies, tables))


def _mentions(text: str, name: str) -> bool:
    """Say whether a text holds a name's words in order, singular or plural."""
    if _UNSPACED_SCRIPT.search(name):
        return name.casefold() in text.casefold()
    wanted = _words(name)
    return bool(wanted) and _spaced(wanted) in _spaced(_words(text))


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "


def _words(text: str) -> list[str]:
    return [_singular(word) for word in _WORD.findall(_CAMEL_JOINT.sub(" ", text).casefold())]


def _singular(word: str) -> str:
    return re.sub(r"(?<=ss)es$|(?<=\w\w)(?<!s)s$", "", re.sub(r"(?<=\w\w)ies$", "y", word))
