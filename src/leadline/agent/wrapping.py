"""Finds where a query ends that a model put in quotes, tags or emphasis instead of a fence."""

import html
import json
import re
from contextlib import suppress

CLAUSE = r"(?:FROM|WHERE|AND|OR|(?:\w+ )?JOIN|ON|GROUP BY|HAVING|ORDER BY|LIMIT|UNION)\b"

_OPENER = re.compile(
    r"""(?:<(?P<tag>[\w:-]+)[^<>]*>|\[(?P<bracket>\w+)\]"""
    r"""|(?P<mark>\"\"\"|\'\'\'|\*\*|\$\$|<!\[CDATA\[|["'`“‘«{]))\s*\Z"""
)
_LONGEST_OPENER = 200
_CLOSERS = {"“": "”", "‘": "’", "«": "»", "{": "}", "<![CDATA[": "]]>"}
_QUOTED_LINE = re.compile(r"^[ \t]*> ?", re.MULTILINE)
_GOES_ON = re.compile(rf"[\W_]*{CLAUSE}")
_STRING = re.compile(r"(?<!\\)'[^']*'")


def unwrapped(text: str, start: int) -> tuple[str, int] | None:
    """Return the wrapped query that begins at `start`, and where it ends, if it is wrapped."""
    if _QUOTED_LINE.fullmatch(text[text.rfind("\n", 0, start) + 1 : start].rstrip()):
        quotation = re.split(r"\n(?![ \t]*>)", text[start:])[0]
        after = start + len(quotation)
        return None if _GOES_ON.match(text, after) else (_QUOTED_LINE.sub("", quotation), after)
    if not (opener := _OPENER.search(text, max(0, start - _LONGEST_OPENER), start)):
        return None
    if mark := opener["mark"]:
        closer = _CLOSERS.get(mark, mark)
    else:
        closer = f"</{opener['tag']}>" if opener["tag"] else f"[/{opener['bracket']}]"
    end = _closing(text, start, mark or opener[0].strip(), closer)
    # A query may come in several wrapped pieces, and the first alone would mean something else.
    if end is None or _GOES_ON.match(text, end + len(closer)):
        return None
    return _unescaped(text[start:end]), end


def _closing(text: str, start: int, opener: str, closer: str) -> int | None:
    """Skip the pairs inside: the query's own names and strings may use the same quotes."""
    depth = 0
    for found in re.compile(rf"(?<!\\)(?:{re.escape(closer)}|{re.escape(opener)})").finditer(
        text, start
    ):
        before, after = text[found.start() - 1], text[found.end() :].partition("\n")[0]
        if opener != closer:
            opens = found[0] == opener
        else:
            ends_line = not after.strip(" \r.,)")
            opens = not depth and not ends_line and (before in " \t\n(,.=<>|" or after[0].isalnum())
        if not (opens or depth):
            return found.start()
        depth += 1 if opens else -1
    return None


def _unescaped(sql: str) -> str:
    """Undo the wrapper's escapes, if any shows outside the query's strings, where SQL has none."""
    code = _STRING.sub("", sql)
    if re.search(r"&(?:[lg]t|quot|apos|#\w+);", code):
        return html.unescape(sql)
    if "\\" in code:
        with suppress(ValueError):
            return str(json.loads('"' + sql.replace("\\'", "'") + '"', strict=False))
    return sql
