"""Says in words why a table was found."""

from collections.abc import Iterator, Sequence

from leadline.catalog.lexicon import Spelling
from leadline.catalog.profiles import TableProfile, code, codes_in
from leadline.catalog.question import Mention, ParsedQuestion, Role
from leadline.catalog.words import name_terms
from leadline.core.tables import Table

_MOST_LISTED = 5
_CLOSE = 0.3
_INEXACT = (Spelling.SYNONYM, Spelling.TRANSLATED, Spelling.CORRECTED, Spelling.COMPLETED)


def matches(question: ParsedQuestion, table: Table, profile: TableProfile) -> Iterator[str]:
    """Say where each word of the question occurs, by the most telling place that has it."""
    if spelt_out := list(filter(profile.has_column, question.spellings)):
        named = [name for name in table.column_names if name_terms(name) in spelt_out]
        yield f"has the column{'s' * (len(named) > 1)} {', '.join(named[:_MOST_LISTED])}"
    telling = [each for each in question.mentions if each.role is not Role.REQUEST]
    said = set().union(*spelt_out)
    mentions = [each for each in telling or question.mentions if each.forms[0].term not in said]
    if in_name := _found(mentions, profile.name):
        yield f"name matches {_words(in_name)}"
    mentions = [mention for mention in mentions if mention not in in_name]
    if in_columns := _found(mentions, profile.columns):
        yield f"columns match {_words(in_columns)}: {', '.join(_columns(table, in_columns))}"
    mentions = [mention for mention in mentions if mention not in in_columns]
    for label, terms in (
        ("schema matches", profile.place),
        ("description mentions", profile.description + profile.notes),
    ):
        if found := _found(mentions, terms):
            yield f"{label} {_words(found)}"
        mentions = [mention for mention in mentions if mention not in found]


def closeness(cosine: float | None) -> Iterator[str]:
    if cosine is not None and cosine >= _CLOSE:
        yield f"close in meaning ({cosine:.2f})"


def joins(table: Table, better: Sequence[Table]) -> Iterator[str]:
    """Name the first better hit to which a table is joined."""
    for other in better:
        keys = [key for key in table.foreign_keys if key.table == other.id]
        keys += [key for key in other.foreign_keys if key.table == table.id]
        if keys:
            basis = "as in past queries" if keys[0].learned else "inferred"
            guessed = f" ({basis})" if keys[0].inferred else ""
            yield f"joins {other.id} on {', '.join(keys[0].columns)}{guessed}"
            return


def _found(mentions: Sequence[Mention], terms: bytes) -> dict[Mention, tuple[str, bool]]:
    """Map each mention that occurs to the term it occurs as, and whether that is inexact."""
    present = codes_in(terms)
    found = {}
    for mention in mentions if present else ():
        for form in mention.forms:
            if code(form.term) in present:
                found[mention] = form.term, form.spelling in _INEXACT
                break
    return found


def _words(found: dict[Mention, tuple[str, bool]]) -> str:
    listed = [
        f"{'a word like ' if inexact else ''}'{mention.word}'"
        for mention, (_, inexact) in found.items()
    ]
    return ", ".join(listed[:_MOST_LISTED])


def _columns(table: Table, found: dict[Mention, tuple[str, bool]]) -> list[str]:
    """Return the shortest column that holds each found term."""
    holders = (
        min((name for name in table.column_names if term in name_terms(name)), key=len, default="")
        for term, _ in list(found.values())[:_MOST_LISTED]
    )
    return list(dict.fromkeys(filter(None, holders)))
