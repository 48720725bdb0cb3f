"""A query of metrics as people and models write it, and its names as MetricFlow wants them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from rapidfuzz import process

from leadline.catalog.semantic.definitions import GRAINS, REFERENCE
from leadline.catalog.semantic.dimensions import METRIC_TIME, SemanticDimension
from leadline.core.errors import InvalidQuery
from leadline.core.text import encodable

Texts = str | Sequence[str]

_MOST_SUGGESTED = 8
_OTHER_KEYS = {"metric": "metrics", "group_by": "by", "order_by": "order", "filter": "where"}
"""dbt's own words for them, which models know."""


@dataclass(frozen=True, slots=True)
class MetricQuery:
    metrics: tuple[str, ...]
    by: tuple[str, ...] = ()
    """Dimensions, by any end of their names that fits one. A time may end in a grain."""
    where: tuple[str, ...] = ()
    """SQL conditions over dimensions."""
    order: tuple[str, ...] = ()
    """Metrics and dimensions of this query. A minus before one puts the largest first."""
    limit: int | None = None

    @classmethod
    def of(
        cls, metrics: Texts, by: Texts = (), where: Texts = (), order: Texts = (), limit: Any = None
    ) -> "MetricQuery":
        """Take one text or several for each. Names may also be separated by commas."""
        if limit is not None and (type(limit) is not int or limit < 0):
            raise mistake(f"The limit cannot be {limit!r}.", "Give a number of rows.")
        return cls(_names(metrics), _names(by), _texts(where), _names(order), limit)

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> "MetricQuery":
        keys = [each.name for each in fields(cls)]
        filled = {_OTHER_KEYS.get(key, key): value for key, value in given.items() if value}
        if unknown := filled.keys() - keys:
            raise mistake(f"There is no key {min(unknown)!r}.", f"Use {', '.join(keys)}.")
        return cls.of(**{"metrics": (), **filled})

    def __str__(self) -> str:
        parts = [
            ", ".join(self.metrics),
            self.by and f"by {', '.join(self.by)}",
            self.where and f"where {' and '.join(self.where)}",
        ]
        return " ".join(part for part in parts if isinstance(part, str))


def _texts(given: object) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        raise mistake(f"{given!r} is neither text nor a list of texts.", "Put it in quotes.")
    return tuple(encodable(each).strip() for each in listed if each.strip())


def _names(given: object) -> tuple[str, ...]:
    return _texts([name for each in _texts(given) for name in each.split(",")])


@dataclass(frozen=True, slots=True)
class ChosenDimension:
    dimension: SemanticDimension
    grain: str = ""

    @property
    def name(self) -> str:
        return "__".join(filter(None, (self.dimension.name, self.grain)))

    @property
    def template(self) -> str:
        kind, links = self.dimension.element.kind, self.dimension.name.split("__")
        call = {"time": "TimeDimension", "categorical": "Dimension"}.get(kind, "Entity")
        # Only a dimension's last entity may stand in its name.
        at = -1 if call == "Entity" else -2
        grain = f", '{self.grain}'" if self.grain else ""
        return f"{{{{ {call}('{'__'.join(links[at:])}'{grain}, entity_path={links[:at]}) }}}}"


def mistake(problem: str, remedy: str) -> InvalidQuery:
    return InvalidQuery(problem, rule="metric", remedy=remedy)


def nearest(written: str, names: Collection[str]) -> list[str]:
    return [name for name, _, _ in process.extract(written, list(names), limit=_MOST_SUGGESTED)]


def plain_filter(template: str) -> str:
    """Spell a filter without Jinja, for people."""

    def name(found: re.Match[str]) -> str:
        if found["call"] == "Metric":
            return f"{found['name']} per {', '.join(arguments(found))}"
        return "__".join([referred(found), *(each for each in arguments(found) if each in GRAINS)])

    return " ".join(REFERENCE.sub(name, template).split())


def arguments(reference: re.Match[str]) -> list[str]:
    """Return the quoted words that follow the name in a reference."""
    return re.findall(r"""['"](\w+)['"]""", reference["rest"].lower())


def referred(reference: re.Match[str]) -> str:
    """Return the dotted name of a filter's dimension, with any `entity_path` before it."""
    path = re.search(r"entity_path\s*=\s*\[(.*?)\]", reference["rest"])
    return "__".join([*re.findall(r"\w+", path[1] if path else ""), reference["name"]]).lower()


class DimensionNames:
    """The dimensions that one query may use."""

    def __init__(
        self, dimensions: Mapping[str, SemanticDimension], grains: Collection[str]
    ) -> None:
        self._dimensions = dimensions
        self.grains = grains

    def fitting(self, written: str) -> list[SemanticDimension]:
        """Return the dimension of this name, or else the nearest of those that end in it."""
        if written in self._dimensions:
            return [self._dimensions[written]]
        ending = [each for name, each in self._dimensions.items() if name.endswith(f"__{written}")]
        fewest = min((len(each.reads) for each in ending), default=0)
        # One column has a name for each key of its table.
        return list(
            {each.reads: each for each in reversed(ending) if len(each.reads) == fewest}.values()
        )

    def choose(self, written: str, default_grain: str = "day") -> ChosenDimension:
        name = re.sub(r"[.:]", "__", written.strip().lower()).replace(" ", "_")
        head, _, last = name.rpartition("__")
        grain = last if last in self.grains and not self.fitting(name) else ""
        found = self.fitting((head or METRIC_TIME) if grain else name)
        if len(found) > 1:
            names = ", ".join(sorted(each.name for each in found))
            raise mistake(f"{written} fits several dimensions.", f"Use one of: {names}.")
        if not found:
            raise mistake(
                f"There is no dimension {written} for these metrics.",
                f"Try one of: {', '.join(nearest(name, self._dimensions))}."
                if self._dimensions
                else "",
            )
        own = found[0].element.grain
        if grain and not own:
            raise mistake(f"{found[0].name} is not a time.", f"Leave out __{grain}.")
        if grain in GRAINS and GRAINS.index(grain) < GRAINS.index(own):
            raise mistake(
                f"{found[0].name} is kept by the {own}.", "Use that grain or a longer one."
            )
        if own and not grain:
            grain = max(own, default_grain, key=GRAINS.index)
        return ChosenDimension(found[0], grain)

    def shortest(self, dimension: SemanticDimension) -> str:
        parts = dimension.name.split("__")
        ends = ("__".join(parts[at:]) for at in reversed(range(len(parts))))
        return next(
            end for end in ends if [e.reads for e in self.fitting(end)] == [dimension.reads]
        )
