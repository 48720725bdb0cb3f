"""Reads replies as models really give them: with thoughts, prose, several fences, or cut off."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import sqlglot
from sqlglot.errors import SqlglotError

from leadline.agent.wrapping import CLAUSE, unwrapped
from leadline.core.text import encodable

_THOUGHT_END = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"<(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_SQL_TAGS = "sql|sqlite|duckdb|postgres|postgresql|pgsql|mysql|mariadb|trino|bql"
_FENCE = re.compile(
    rf"(?P<fence>```+|~~~+)(?:(?P<tag>[\w+-]+)[ \t]*\r?\n|(?P<inline>{_SQL_TAGS}|python|json)\s)?"
    r"(?P<body>.*?)(?:(?P=fence)|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_STATEMENT = (
    r"SELECT\b|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^)]*\)\s*)?AS\b|INSERT\s+INTO|DELETE\s+FROM"
    r"|UPDATE\s+\S+\s+SET|(?:DROP|CREATE|ALTER|TRUNCATE)\s+(?:TABLE|VIEW)|PRAGMA\b|ATTACH\b"
)
_STATEMENT_START = re.compile(
    rf"""(?:^|(?<=[:`>"'“‘«*[\]{{]))[ \t]*(?i:\(*(?:{_STATEMENT}))|\b(?:{_STATEMENT})|\AFROM\b""",
    re.MULTILINE,
)
_CLAUSE = re.compile(rf"\W*{CLAUSE}")
_READS_A_TABLE = re.compile(r"\bFROM\b", re.IGNORECASE)
_WRAPPER_START = tuple("{[<\"'`")
_MOST_STARTS = 12


def spoken(text: str) -> str:
    """Drop a model's thinking, whether or not its opening or closing tag arrived."""
    return _THOUGHT_START.split(_THOUGHT_END.split(text)[-1])[0].strip()


def fenced_code(text: str, tags: str) -> str | None:
    """Return the last block with one of these tags, or else the last block with none."""
    tagged, bare = [], []
    for block in _FENCE.finditer(spoken(text)):
        tag, body = block["tag"] or block["inline"] or "", block["body"]
        if tag.upper() in ("SELECT", "WITH"):
            tag, body = "", f"{tag}\n{body}"
        if re.fullmatch(tags, tag, re.IGNORECASE):
            tagged.append(body)
        elif not tag:
            bare.append(body)
    if tags == _SQL_TAGS:
        bare = [body for body in bare if _STATEMENT_START.search(body.strip())] or bare
    found = [body.strip() for body in tagged or bare if body.strip()]
    return found[-1] if found else None


def sql_of(text: str, dialect: str) -> str | None:
    """Return a reply's query: from a fence, from JSON, or from among its prose."""
    text = spoken(text)
    fenced = fenced_code(text, _SQL_TAGS)
    if (text.startswith("{") or not fenced) and (member := _json_member(text)):
        return sql_of(member, dialect)
    if fenced and fenced.startswith(_WRAPPER_START):
        return sql_of(fenced, dialect) or fenced
    return fenced or _among_prose(text, dialect)


def _json_member(text: str) -> str | None:
    """Return the last statement under a key that says "sql", or else "query"."""
    members = [member for each in json_objects(text) for member in _members("", each)]
    for word in ("sql", "query"):
        for key, value in reversed(members):
            if word in key.lower() and _STATEMENT_START.search(value):
                return value
    return None


def _members(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _members(inner_key, inner)
    elif isinstance(value, str):
        yield key, value


def _among_prose(text: str, dialect: str) -> str | None:
    statements, broken, reached = [], [], 0
    for match in islice(_STATEMENT_START.finditer(text), _MOST_STARTS):
        if (start := match.start()) < reached:
            continue
        body, end = unwrapped(text, start) or (text[start:], None)
        if sql := _longest_statement(body, dialect):
            statements.append(sql)
        else:
            broken.append(re.split(r"\n\s*\n", body)[0])
        reached = end or start + len(sql or "")
    # Prose quotes words such as "SELECT DISTINCT", which parse but are not the query.
    statements.sort(key=lambda sql: bool(_READS_A_TABLE.search(sql)))
    found = statements[-1:] or broken
    return found[0].strip() if found else None


def _longest_statement(text: str, dialect: str) -> str | None:
    """Cut the prose that follows a statement, at a semicolon or a line end."""
    ends = [match.start() for match in re.finditer(r"\n|`|</|(?<=;)", text)][:60]
    for end in sorted({*ends, len(text)}, reverse=True):
        sql = text[:end]
        if re.search(r"(?:;|\n\s*\n)\s*[A-Z][a-z]+[.!:]?\s*\Z", sql):
            continue
        try:
            sqlglot.parse(sql, read=dialect)
        except (SqlglotError, RecursionError):
            # A broken clause is for the repair loop; cutting it off would change the meaning.
            if _CLAUSE.match(sql.rstrip().rpartition("\n")[2]):
                return None
            continue
        return sql
    return None


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each outermost JSON object in a reply, in order."""
    text, decoder, position = spoken(text), json.JSONDecoder(strict=False), 0
    while (position := text.find("{", position)) >= 0:
        try:
            found, end = decoder.raw_decode(text, position)
            found, position = json.loads(encodable(json.dumps(found, ensure_ascii=False))), end
        except (ValueError, RecursionError):
            position += 1
        else:
            yield found


def labelled(text: str, label: str) -> str | None:
    """Return what follows `Label:` on the last line that begins so."""
    pattern = rf"^[ \t*#-]*{label}[ \t*]*:[ \t*]*+(.+)$"
    found: list[str] = re.findall(pattern, spoken(text), re.IGNORECASE | re.MULTILINE)
    return found[-1].strip().removesuffix("**") if found else None
