"""Learns from a log of queries, and reports what it found."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace

from leadline.catalog.history import QueryHistory, QueryPattern
from leadline.core.errors import Refused
from leadline.core.hooks import PastQuery
from leadline.core.tables import ForeignKey, Table
from leadline.gateway.gateway import Gateway
from leadline.gateway.runtime import Runtime
from leadline.knowledge.entries import Entry
from leadline.knowledge.learning.binding import LogBinder
from leadline.knowledge.learning.filters import FilterTally, Proposal
from leadline.knowledge.learning.patterns import pattern_of
from leadline.knowledge.rules import RULE, conditions
from leadline.knowledge.team import TeamKnowledge

_USE = re.compile(
    r"^\s*(?:use(?:\s+(?:database|schema))?|set\s+search_path\s*(?:to|=))\s+(\S+?)(?:,.*)?\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Learned:
    """What one log held. Statements are counted once each, and tables and joins by their runs."""

    queries: int
    new: int
    """How many patterns were not known before."""
    unreadable: int
    """Statements that are no SELECT, or do not parse."""
    unmatched: int
    """Queries of no known table, or of something that the role may not see."""
    tables: dict[str, int]
    joins: dict[str, int]
    proposals: tuple[Proposal, ...]

    def to_dict(self) -> dict[str, object]:
        return {
            "queries": self.queries,
            "new": self.new,
            "unreadable": self.unreadable,
            "unmatched": self.unmatched,
            "tables": self.tables,
            "joins": self.joins,
            "rules": [
                {**asdict(each.rule), "queries": each.queries, "out_of": each.out_of}
                for each in self.proposals
            ],
        }


def learn(runtime: Runtime, log: Iterable[PastQuery], database: str = "") -> Learned:
    """Store the patterns of some queries, none of which is run. No rule is saved."""
    runtime.prepare()
    distinct: Counter[PastQuery] = Counter()
    for past in _placed(log, database):
        distinct[replace(past, runs=1)] += past.runs
    binder, filters = LogBinder(runtime), FilterTally()
    runs: defaultdict[str, Counter[QueryPattern]] = defaultdict(Counter)
    unreadable = unmatched = 0
    with runtime.settings.progress.task("Reading queries", len(distinct)) as advance:
        for past, count in distinct.items():
            advance(1)
            if (parsed := binder.parse(past.sql)) is None:
                unreadable += 1
            elif (query := binder.bind(parsed, past.database)) is None:
                unmatched += 1
            else:
                runs[query.tables[0].source][pattern_of(query, past.question)] += count
                filters.add(query)
    new = sum(runtime.catalog.learned[source].add(each) for source, each in runs.items())
    runtime.catalog.refresh()
    patterns: Counter[QueryPattern] = sum(runs.values(), Counter())
    history = QueryHistory(patterns)
    tables = Counter({id: history.queries(id) for each in patterns for id, _ in each.reads})
    team = TeamKnowledge(Gateway(runtime, ""), "")
    return Learned(
        queries=len(distinct) - unreadable - unmatched,
        new=new,
        unreadable=unreadable,
        unmatched=unmatched,
        tables=dict(tables.most_common()),
        joins={_condition(*join): count for join, count in history.joins.most_common()},
        proposals=tuple(each for table, each in filters.proposals() if _is_due(team, table, each)),
    )


def _placed(log: Iterable[PastQuery], database: str) -> Iterator[PastQuery]:
    """Say where each query ran, following a script's USE and SET search_path."""
    for past in log:
        if found := _USE.search(past.sql):
            database = re.sub(r"""["'`\[\]]""", "", found[1])
        else:
            yield replace(past, database=past.database or database)


def _condition(id: str, key: ForeignKey) -> str:
    pairs = zip(key.columns, key.references, strict=True)
    return " AND ".join(f"{id}.{own} = {key.table}.{other}" for own, other in pairs)


def _is_due(team: TeamKnowledge, table: Table, proposal: Proposal) -> bool:
    """Whether a rule passes the guard, and no saved one already deals with its columns."""
    gateway, rule = team.gateway, proposal.rule
    if gateway.runtime.guard.is_filtered(table):
        return False  # Its literals may come from rows that the role cannot read.
    saved = team.about(table, RULE)
    try:
        conditions(gateway, Entry(RULE, asdict(rule)), table)
        known = [each.columns for entry in saved for each in conditions(gateway, entry, table)]
    except Refused:
        return False
    return proposal.columns not in known and all(entry["text"] != rule.text for entry in saved)
