"""Tells the table in use from its old versions, copies and staging layers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from leadline.catalog.entries import number
from leadline.catalog.history import QueryHistory
from leadline.catalog.names import (
    LAYERS,
    RETIRED,
    database,
    marks_of,
    namespace,
    read_name,
    subject,
)
from leadline.catalog.shards import visible_shards
from leadline.catalog.snapshot import Snapshot, Visible
from leadline.catalog.words import name_terms, words
from leadline.core.tables import Table

_DEPRECATION = re.compile(
    r"(?:^|[.!\n\[(*:-]\s*)(?:deprecated|obsolete|do not use|superseded by|replaced by)\b"
    r"|\b(?:table|view|model|dataset|this|it) (?:is|has been|was) (?:now )?"
    r"(?:deprecated|obsolete|superseded|retired|no longer (?:used|updated|maintained|refreshed))",
    re.IGNORECASE,
)
_DESCRIPTION_READ = 400
_LAYER_ORDER = {"raw": 0, "staging": 1, "intermediate": 2, "": 3}
_STALE_AFTER = timedelta(days=30)
_LEAST_SHARED_TERMS = 0.5
_LARGEST_GROUP = 20
_LEAST_USE, _FAR_MORE_USE = 2, 2


@dataclass(frozen=True, slots=True)
class TableUsage:
    """The signs of whether one table is in use."""

    table: Table
    retired: str
    layer: str
    readers: tuple[str, ...]
    exposures: int
    queried: float
    """The weight of the past queries that read it."""

    @classmethod
    def of(
        cls, snapshot: Snapshot, table: Table, visible: Visible | None, history: QueryHistory
    ) -> "TableUsage":
        marks = marks_of(table.id)
        retired = next((RETIRED[mark] for mark in marks if mark in RETIRED), "")
        readers = snapshot.downstream(table.id)
        if visible is not None:
            readers = tuple(each for each in readers if visible(snapshot.linked(number(each))))
        return cls(
            table=table,
            retired="deprecated" if is_deprecated(table) else retired,
            layer=next((LAYERS[mark] for mark in marks if mark in LAYERS), ""),
            readers=readers,
            exposures=snapshot.entry(number(table.id)).exposures,
            queried=history.weight(table.id),
        )

    @property
    def usable(self) -> bool:
        return not self.retired and self.table.row_estimate != 0

    @property
    def version(self) -> int | None:
        return read_name(self.table.name).version


@dataclass(frozen=True, slots=True)
class Preference:
    """Why `preferred` should be used instead of another table."""

    preferred: Table
    why: str

    def __str__(self) -> str:
        return f"{self.why}; prefer {self.preferred.id}"


def is_deprecated(table: Table) -> bool:
    said = _DEPRECATION.search(table.description, 0, _DESCRIPTION_READ)
    return bool(said) or "deprecated" in read_name(table.name).marks


def are_lookalikes(first: Table, second: Table) -> bool:
    """Say whether two tables hold the same thing. `eu.orders` and `us.orders` do not."""
    if _stages(first, second) or _stages(second, first):
        return True
    if subject(first.name) != subject(second.name) or database(first.id) != database(second.id):
        return False
    if first.id in second.upstream or second.id in first.upstream:
        return True
    if _are_peers(first.id, second.id):
        return False
    packages = {_package(first.name), _package(second.name)} - {()}
    kinds = {*read_name(first.name).marks, *read_name(second.name).marks}
    if len(packages) > 1 or ("dim" in kinds and kinds & {"fct", "fact"}):
        return False
    ours, theirs = _column_terms(first), _column_terms(second)
    return len(ours & theirs) >= _LEAST_SHARED_TERMS * min(len(ours), len(theirs))


def lookalikes_of(snapshot: Snapshot, table: Table, visible: Visible | None) -> list[Table]:
    """Return a table's lookalikes, and theirs in turn."""
    group = {table.id: table}
    waiting = [table]
    while waiting and len(group) < _LARGEST_GROUP:
        member = waiting.pop()
        for other_id in _possible_lookalikes(snapshot, member) - group.keys():
            other = snapshot.linked(number(other_id))
            shown = visible(other) if visible else other
            if shown and are_lookalikes(member, shown):
                group[shown.id] = shown
                waiting.append(shown)
    return [group[each] for each in sorted(group) if each != table.id]


def _possible_lookalikes(snapshot: Snapshot, table: Table) -> set[str]:
    """Narrow the field by ids alone, since reading a wide table is slow."""
    readers = snapshot.possible_readers(table.id)
    linked = {*readers, *table.upstream}
    namesakes = snapshot.namesakes(table.id)
    return {
        *(each for each in namesakes if each in linked or not _are_peers(each, table.id)),
        *filter(_is_staging, readers),
        *filter(snapshot.holds, table.upstream if _is_staging(table.id) else ()),
    }


def _are_peers(first_id: str, second_id: str) -> bool:
    """Say whether two tables play the same part in different schemas."""
    return namespace(first_id) != namespace(second_id) and marks_of(first_id) == marks_of(second_id)


def _stages(model: Table, source: Table) -> bool:
    """A staging model with one input is that input tidied, even under a longer or shorter name."""
    if model.upstream != (source.id,) or not _is_staging(model.id):
        return False
    ours, theirs = subject(model.name), subject(source.name)
    return theirs.startswith(ours) or theirs.endswith(ours) or ours.endswith(theirs)


def _is_staging(table_id: str) -> bool:
    return any(LAYERS.get(mark) == "staging" for mark in marks_of(table_id))


def judge(
    usage: TableUsage, rivals: Sequence[TableUsage], group: Sequence[TableUsage]
) -> Preference | None:
    """Name the rival to use instead of a table, if one is better. All belong to `group`."""
    best = max(
        rivals, key=lambda rival: [merit for merit, _ in _merits(rival, group)], default=usage
    )
    for (ours, flaw), (theirs, _) in zip(_merits(usage, group), _merits(best, group), strict=True):
        if ours != theirs:
            return Preference(best.table, flaw) if ours < theirs else None
    return None


def _merits(usage: TableUsage, group: Sequence[TableUsage]) -> list[tuple[float, str]]:
    """List what speaks for a table, weightiest first, each with the flaw of falling short."""
    table = usage.table
    ids = {each.table.id for each in group}
    built_on = [each for each in group if each.table.id in usage.readers]
    successors = [each for each in built_on if each.layer or not each.retired]
    # A view over a table shares its readers: the pair is in use if either is read.
    outside = {reader for each in (usage, *successors) for reader in each.readers} - ids
    read = len(outside) + sum(each.exposures for each in (usage, *successors))
    newest = max(filter(None, (_moment(each.table.updated) for each in group)), default=None)
    updated = _moment(table.updated)
    stale = bool(newest and updated and newest - updated > _STALE_AFTER)
    busiest = max(each.queried for each in group)
    neglected = busiest >= _LEAST_USE and busiest > _FAR_MORE_USE * usage.queried
    return [
        (not usage.retired, usage.retired),
        (table.row_estimate != 0, "empty"),
        (not neglected, "seldom queried"),
        (_LAYER_ORDER[usage.layer] if usage.layer or not successors else 0, _upstream_flaw(usage)),
        (not stale, f"not updated since {table.updated[:10]}"),
        (read > 0, "nothing is built on it"),
        (not successors, _upstream_flaw(usage)),
        (usage.version or 0, "an earlier version"),
        (read, "less is built on it"),
    ]


def _upstream_flaw(usage: TableUsage) -> str:
    return f"{usage.layer} layer" if usage.layer else "only an input to a later table"


def remarks(
    snapshot: Snapshot, table: Table, visible: Visible | None, history: QueryHistory
) -> tuple[str, ...]:
    """Return the short facts that bear on choosing a table."""
    facts = [
        *(["deprecated"] if is_deprecated(table) else []),
        *(["empty"] if table.row_estimate == 0 else []),
    ]
    alike = lookalikes_of(snapshot, table, visible)
    if alike or marks_of(table.id):
        usage, *others = group = [
            TableUsage.of(snapshot, each, visible, history) for each in (table, *alike)
        ]
        # `raw_materials` is no layer unless something else shows that it is.
        if usage.layer and (others or usage.readers or {"stg", "staging"} & {*marks_of(table.id)}):
            facts.append(f"{usage.layer} layer")
        if verdict := judge(usage, others, group):
            facts = [str(verdict), *(fact for fact in facts if fact != verdict.why)]
    if len(shards := visible_shards(snapshot, table.id, visible)) > 1:
        first, last = (shard.rpartition(".")[2] for shard in (shards[0], shards[-1]))
        facts.append(f"one of {len(shards):,} date shards, from {first} to {last}")
    return tuple(facts)


def _package(name: str) -> tuple[str, ...]:
    package = name.rpartition("__")[0]
    return tuple(word for word in words(package) if word not in LAYERS)


def _column_terms(table: Table) -> set[str]:
    return {term for name in table.column_names for term in name_terms(name)}


def _moment(timestamp: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
