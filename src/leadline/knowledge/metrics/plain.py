"""Reads a question that only names metrics, their groups and a period, with no model."""

import calendar
import re

from leadline.catalog.words import FILLER, prose_terms, stem, words
from leadline.core.errors import InvalidQuery
from leadline.knowledge.metrics.metrics import LONGEST_TITLE, Metric, Metrics
from leadline.knowledge.metrics.queries import MetricQuery

# Any other small word, such as "not", "before" or "most", may change what is asked.
_IDLE = frozenset(
    """
    a and are as broken did do down during for get give had have how in is many me much of our
    overall please s show split tell the there total us was we were what
    """.split()  # noqa: SIM905
)
_GROUPING = ("by", "per", "each", "every")
_GRAINS = {
    **{grain: grain for grain in ("day", "week", "month", "quarter", "year")},
    **{f"{grain}ly": grain for grain in ("week", "month", "quarter", "year")},
    "daily": "day",
    "annual": "year",
}
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
_PERIOD = re.compile(rf"\b(?:({'|'.join(_MONTHS)})\s+)?((?:19|20)\d\d)\b", re.IGNORECASE)


def plain_query(question: str, metrics: Metrics) -> MetricQuery | None:
    """Return nothing unless every word is accounted for, as in "Revenue by country in 2025?"."""
    periods = _PERIOD.findall(question)
    if len(periods) > 1 or re.search(r"[<>=%+/*!]", question):
        return None
    rest, named, by, is_grouping = words(_PERIOD.sub(" ", question)), list[Metric](), [], False
    while rest:
        length, found = (0, []) if is_grouping else _metrics_at(rest, metrics)
        if len(found) == 1:
            named += found
        elif is_grouping and named and (group := _dimension_at(rest, named[0])):
            length, name = group
            by.append(name)
        elif (grain := _GRAINS.get(rest[0])) and (is_grouping or rest[0] != grain):
            by.append(f"metric_time__{grain}")
        elif rest[0] in _GROUPING:
            is_grouping = True
        elif rest[0] not in _IDLE or found:
            return None
        rest = rest[length or 1 :]
    if not named or (is_grouping and not by):
        return None
    where = [
        f"metric_time = '{year}{f'-{_MONTHS[month.lower()]:02}' if month else ''}'"
        for month, year in periods
    ]
    query = MetricQuery(tuple(dict.fromkeys(each.name for each in named)), tuple(by), tuple(where))
    try:
        metrics.compile(query)
    except InvalidQuery:
        return None
    return query


def _metrics_at(rest: list[str], metrics: Metrics) -> tuple[int, list[Metric]]:
    """Match the longest name or label that the words begin with, small words included."""
    if rest[0] in FILLER:
        return 0, []
    terms = prose_terms(" ".join(rest))
    for most in range(min(len(terms), LONGEST_TITLE), 0, -1):
        for metric in (found := metrics.titled(terms[:most])):
            if length := _length(rest, metric.name) or _length(rest, metric.label):
                return length, found
    return 0, []


def _dimension_at(rest: list[str], metric: Metric) -> tuple[int, str] | None:
    length, name = max(
        ((_length(rest, d.name), d.name) for d in metric.dimensions), default=(0, "")
    )
    return (length, name) if length else None


def _length(rest: list[str], title: str) -> int:
    wanted = list(map(stem, words(title)))
    return len(wanted) * (list(map(stem, rest[: len(wanted)])) == wanted)
