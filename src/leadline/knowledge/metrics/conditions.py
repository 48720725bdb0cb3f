"""Turns a SQL condition over dimensions into MetricFlow's Jinja. Its literals stay text."""

import re
import secrets
from dataclasses import dataclass, replace

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from leadline.catalog.semantic.definitions import GRAINS, REFERENCE
from leadline.knowledge.metrics.queries import (
    ChosenDimension,
    DimensionNames,
    arguments,
    mistake,
    referred,
)

_LONGEST = 10_000
_LITERAL_OR_REFERENCE = re.compile(rf"'(?:[^']|'')*'|{REFERENCE.pattern}")
_TEMPLATE_START = re.compile(r"\{(?=[{%#])")
_PERIODS = {"year": (r"\d{4}", "-01-01"), "month": (r"\d{4}-\d\d", "-01")}
_EXAMPLE = "Write one SQL condition over dimensions, such as metric_time >= '2025-01-01'."


@dataclass(frozen=True, slots=True)
class MetricCondition:
    template: str
    choices: tuple[ChosenDimension, ...]
    metrics: tuple[str, ...]
    """Those that it names, as in `{{ Metric('orders', group_by=['customer']) }} > 1`."""


def read_condition(written: str, names: DimensionNames, dialect: str) -> MetricCondition:
    """Dimensions may be bare names, or MetricFlow's `{{ Dimension('...') }}`."""
    if len(written) > _LONGEST:
        raise mistake(f"The condition is over {_LONGEST:,} characters.", "Shorten it.")
    mark = f"m{secrets.token_hex(8)}_"
    metrics = [each for each in _LITERAL_OR_REFERENCE.finditer(written) if each["call"] == "Metric"]
    marks = {each.start(): f"{mark}{at}" for at, each in enumerate(metrics)}
    templates = [f"{{{{ Metric('{m['name']}', group_by={arguments(m)}) }}}}" for m in metrics]
    tree = _parsed(
        _LITERAL_OR_REFERENCE.sub(lambda at: marks.get(at.start()) or _bare(at, names), written),
        dialect,
    )
    choices = []
    for column in list(tree.find_all(exp.Column)):
        if not column.name.startswith(mark):
            choice = names.choose("__".join(each.name for each in column.parts), GRAINS[0])
            choices.append(_at_grain_of_literals(choice, column))
            column.replace(exp.column(f"{mark}{len(templates)}"))
            templates.append(choices[-1].template)
    sql = _TEMPLATE_START.sub("{{ '{' }}", tree.sql(dialect, comments=False))
    template = re.sub(rf"{mark}(\d+)", lambda found: templates[int(found[1])], sql)
    return MetricCondition(template, tuple(choices), tuple(each["name"] for each in metrics))


def _bare(found: re.Match[str], names: DimensionNames) -> str:
    if not found["call"]:
        return found[0]
    grain = [each for each in arguments(found) if each in names.grains]
    return "__".join([referred(found), *grain[:1]])


def _parsed(sql: str, dialect: str) -> exp.Expr:
    try:
        tree = exp.paren(parse_one(sql, dialect=dialect, into=exp.Condition))
    except (SqlglotError, RecursionError) as error:
        raise mistake(f"The condition {sql!r} cannot be read.", _EXAMPLE) from error
    if tree.find(exp.Query, exp.AggFunc, exp.Block, exp.Struct):
        raise mistake("A condition cannot hold a query, an aggregate or braces.", _EXAMPLE)
    return tree


def _at_grain_of_literals(choice: ChosenDimension, column: exp.Column) -> ChosenDimension:
    """A time that is compared with `2025` or `'2025-03'` is meant as that whole year or month."""
    if choice.grain not in GRAINS or not isinstance(test := column.parent, exp.Predicate):
        return choice
    others = [each for each in test.iter_expressions() if not isinstance(each, exp.Column)]
    for grain, (pattern, start) in _PERIODS.items():
        if others and all(
            isinstance(each, exp.Literal) and re.fullmatch(pattern, each.name) for each in others
        ):
            for each in others:
                each.replace(exp.Literal.string(each.name + start))
            return replace(choice, grain=max(choice.grain, grain, key=GRAINS.index))
    return choice
