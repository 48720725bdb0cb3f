"""Reads which kind of edit a small model's follow-up is.

`from same` changes some clauses of the last query and keeps the rest. `from those` asks something
new of the rows that it chose.
"""

import re
from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from leadline.agent.compact.conditions import years_spanned
from leadline.agent.compact.names import name_stems, plain_name, stems_of
from leadline.core.errors import InvalidQuery
from leadline.core.periods import read_period
from leadline.query import ResolvedQuery
from leadline.query.trees import aggregates

_EARLIER = re.compile(r"\bfrom\b(?:\s+(same|those)\b)?", re.IGNORECASE)
_KEYS = re.compile(r"\bgroup by (same, )?(.+?)(?= order by | having | limit |$)")
_OTHER_FIGURE = re.compile(r"select (sum|avg|min|max)\(([\w.]+)\) from same")
_BARE_FIGURE = re.compile(
    r"(?:^|\b(?:the|but|and|to|now) )(?:total|sum|average|avg|mean|m(?:ax|in)(?:imum)?"
    r"|(?:high|low|larg|small|bigg|great)est)(?: instead| please)?\W*$",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"(during\([\w.]+, ')([^']+)'")


@dataclass(frozen=True, slots=True)
class Edit:
    keeps_shape: bool
    """Whether the clauses that it leaves out stay, and not only the filters."""
    adds_keys: bool = False
    """Whether its grouping comes on top of the last one."""


def split_edit(
    shorthand: str, table: str, last: ResolvedQuery, today: date
) -> tuple[Edit | None, str]:
    """Return what kind of edit a reply is, if any, and the reply as a query of `table`."""
    if not (earlier := _EARLIER.search(shorthand)) or not earlier[1]:
        return None, shorthand
    outputs, rest = shorthand[: earlier.start()].rstrip(), shorthand[earlier.end() :]
    keys = _KEYS.search(rest)
    is_shown = keys and re.search(rf"(?<![\w(]){re.escape(keys[2])}(?![\w)])", outputs)
    if keys and not keys[2].isdecimal() and not is_shown:
        outputs += f", {keys[2]}"  # As an output, it gets a heading.
    rest = _in_year_of(last, rest.replace("group by same, ", "group by "), today)
    return Edit(
        earlier[1].lower() == "same", bool(keys and keys[1])
    ), f"{outputs} from {table}{rest}"


def of_same_measure(shorthand: str, question: str, last: ResolvedQuery) -> str:
    """A bare "and the total?" is of what the last query measured."""
    change, figures = _OTHER_FIGURE.fullmatch(shorthand), aggregates(last.tree)
    measures = {each.this.name if isinstance(each.this, exp.Column) else "" for each in figures}
    if not change or len(measures) != 1 or "" in measures:
        return shorthand
    if name_stems(change[2]) & stems_of(question) or not _BARE_FIGURE.search(question):
        return shorthand
    return f"select {change[1]}({plain_name(measures.pop())}) from same"


def _in_year_of(last: ResolvedQuery, shorthand: str, today: date) -> str:
    """After a question about 2024, "and in April?" means that year's."""
    found = years_spanned(last.tree.args.get("where"), today.year)

    def dated(call: re.Match[str]) -> str:
        if not found or "last" in call[2] or not read_period(f"{call[2]} {min(found)}", today):
            return call[0]
        if len(found) > 1:
            raise cannot("its dates span several years")
        return f"{call[1]}{call[2]} {min(found)}'"

    return _PERIOD.sub(dated, shorthand)


def cannot(reason: str) -> InvalidQuery:
    return InvalidQuery(
        f"The follow-up cannot be applied to the last query, since {reason}.",
        rule="reply",
        remedy="Ask it as a whole question.",
    )
