"""Corrects names that are nearly right, and quotes those that need it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import OSA
from sqlglot import exp

from leadline.core.matching import singular, words
from leadline.core.tables import Table
from leadline.core.text import spaced_at_humps
from leadline.query import ResolvedQuery
from leadline.query.trees import quoted

_QUOTED_OR_COMMENT = re.compile(r"""('(?:[^']|'')*'|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/)""")
_FAINT = re.compile(r"[aeiou]|(.)(?=\1)")
_WANTS_A_NAME = (
    r"(?:[,(.=<>+/|-]|\b(?:select|distinct|from|join|where|and|or|not|on|by|having|when|then|else))"
)
RESERVED = re.compile(
    "add|all|alter|and|as|asc|between|by|case|cast|check|collate|commit|constraint|create|cross"
    "|default|delete|desc|distinct|drop|else|end|escape|except|exists|false|for|foreign|from|full"
    "|glob|grant|group|having|in|index|inner|insert|intersect|into|is|join|left|like|limit|natural"
    "|not|null|offset|on|or|order|outer|over|primary|references|returning|right|select|set|table"
    "|then|to|transaction|true|union|unique|update|using|values|when|where|window|with"
)
_RESERVED_EVERYWHERE = re.compile(
    "check|default|foreign|group|limit|order|primary|references|table|to|unique"
)


def near_miss(name: str, known: Iterable[str], *, owner: str = "") -> str | None:
    """Return the one known name that is meant, trying the surest kinds of slip first.

    With `owner`, a table's name, `shop_city` and `city` stand for each other.
    """
    key, prefix = name_key(name), name_key(owner)
    keys = {candidate: name_key(candidate) for candidate in known}
    tiers = (
        [found for found, other in keys.items() if other == key],
        [found for found, other in keys.items() if prefix + key == other or key == prefix + other],
        [found for found, other in keys.items() if _is_typo(name, other)],
    )
    best = next(filter(None, tiers), [])
    return best[0] if len(best) == 1 else None


def name_key(name: str) -> str:
    """Reduce a name to what `OrderLines` and `order_line` have in common."""
    return singular("".join(words(name)))


def _is_typo(name: str, real: str) -> bool:
    """Whether a long word has two letters swapped, or an inner vowel or double letter amiss.

    Any other edit is apt to make another word: payer and payee, county and country.
    """
    written = name_key(name)
    if OSA.distance(written, real) != 1:
        return False
    parts = words(spaced_at_humps(name))
    if not any(len(word) > 5 and singular(word) not in real for word in parts):
        return False
    if re.findall(r"\d+", written) != re.findall(r"\d+", real):
        return False
    if len(written) == len(real):
        return sorted(written) == sorted(real)
    same_ends = (written[0], written[-1]) == (real[:1], real[-1:])
    return same_ends and _FAINT.sub("", written) == _FAINT.sub("", real)


def queries_of_other_tables(sql: str, dialect: str, known: Sequence[Table]) -> Iterator[exp.Select]:
    """For each table that a query names besides `known`, yield a query of that table alone."""
    query = ResolvedQuery.parse(sql, dialect, known)
    query = query or ResolvedQuery.parse(
        quote_awkward_names(sql, known, dialect)[0], dialect, known
    )
    for node in query.tree.find_all(exp.Table) if query else ():
        if query and query.is_stored(node) and not query.named([part.name for part in node.parts]):
            yield exp.select("1").from_(node.copy())


def correct_tables(query: ResolvedQuery) -> Iterator[str]:
    for node in list(query.tree.find_all(exp.Table)):
        if not query.is_stored(node) or query.named([node.name]):
            continue
        wrong = node.name
        if meant := near_miss(wrong, {table.name for table in query.tables}):
            node.set("this", quoted(meant))
            for column in query.tree.find_all(exp.Column):
                if not node.alias and column.table.casefold() == wrong.casefold():
                    column.set("table", quoted(meant))
            yield f"Read the table {wrong} as {meant}."


def quote_keywords(query: ResolvedQuery) -> Iterator[str]:
    """Quote the keywords that the parser accepts as names, and no engine does."""
    for node in query.tree.find_all(exp.Table, exp.Column):
        if not _RESERVED_EVERYWHERE.fullmatch(node.name.lower()) or node.this.args.get("quoted"):
            continue
        stored = query.stored(node)
        if named := stored[1] if stored else query.table_of(node):
            node.set("this", quoted(named.name))
            yield f"Quoted the name {named.name}."


def quote_awkward_names(sql: str, tables: Sequence[Table], dialect: str) -> tuple[str, list[str]]:
    """Quote the names that are keywords or hold spaces, where a name is due."""
    names = {name for table in tables for name in (table.name, *table.column_names)}
    corrections = []
    for name in sorted(names, key=lambda name: (-len(name), name)):
        is_keyword = RESERVED.fullmatch(name.lower())
        if not is_keyword and (name.isidentifier() or not any(map(str.isalpha, name))):
            continue
        lead = rf"({_WANTS_A_NAME}\s*)" if is_keyword else "()"
        pattern = rf"{lead}(?<!\w){re.escape(name)}(?!\w|\s+by\b)"
        written = quoted(name).sql(dialect).replace("\\", r"\\")
        pieces = _QUOTED_OR_COMMENT.split(sql)
        pieces[::2] = [
            re.sub(pattern, rf"\g<1>{written}", code, flags=re.I) for code in pieces[::2]
        ]
        if (changed := "".join(pieces)) != sql:
            sql = changed
            corrections.append(f"Quoted the name {name}.")
    return sql, corrections
