"""Finds the tables for a question and briefs a model on them, within the policy."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

import pyarrow as pa
from sqlglot import exp

from leadline.catalog import rank_texts, relevant_columns
from leadline.catalog.names import subject_terms
from leadline.catalog.words import prose_terms
from leadline.core.briefing import ShownColumn, ShownJoin, ShownTable
from leadline.core.errors import BadInput, QueryFailed, QueryTimedOut, Refused
from leadline.core.layout import LaidOut
from leadline.core.matching import link_values, other_spellings, rare_stems, stems
from leadline.core.source import WORKBENCH
from leadline.core.tables import Column, Hit, Table
from leadline.core.text import spaced_at_humps
from leadline.gateway import probes
from leadline.gateway.disclosure import clipped
from leadline.gateway.gateway import Gateway
from leadline.gateway.samples import SAMPLE_CELLS, SAMPLE_ROWS, ColumnSample, sample_columns

CANDIDATES = 7
_MOST_RANKED = 40
_RANKED_PER_TERM = 3
_MOST_NAMED = 10
_CLEAR_LEAD = 0.2
"""Where the first runner-up stands between the last table and the best, when the lead is clear."""
_SAMPLE_TIMEOUT_S = 5
_FULLY_READ_ROWS = 1_000_000
_FULL_READ_S = 1.0
_SMALL_CATALOG = 40
_MOST_HOLDERS = 2
_HOLDER_SEARCH_S = 2.0
# Examples only help: a slow view, or a catalog without rows, is still worth showing.
UNREAD = (BadInput, QueryFailed, QueryTimedOut, Refused)
"""What a query that the question can do without may fail with."""
_LABELS = re.compile(r"(enum|set)\s*\('.*'\)", re.IGNORECASE | re.DOTALL)


class SchemaLinker:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._runtime = gateway.runtime
        self._held: dict[tuple[str, str, str], bool] = {}
        self._rankings: dict[str, list[Hit]] = {}
        self._neighbours: dict[str, list[Table]] = {}

    def find(self, question: str, k: int = CANDIDATES) -> list[Hit]:
        started = time.perf_counter()
        hits = self._runtime.search(question, k=k)
        self._gateway.trail.add(
            "find",
            f"Found {', '.join(hit.table.name for hit in hits) or 'no table'}",
            seconds=time.perf_counter() - started,
            query=question,
            tables=[hit.table.id for hit in hits],
            reasons=[list(hit.reasons) for hit in hits],
        )
        return hits

    def breadth(self, question: str) -> int:
        """Count the things that a question names. The more, the more tables it may need."""
        return len(set(prose_terms(question)))

    def ranking(self, question: str) -> list[Hit]:
        """Search further than `find` does, for the tables that it may have missed."""
        if self._runtime.catalog.count() <= CANDIDATES:
            return []
        if question not in self._rankings:
            k = min(CANDIDATES + _RANKED_PER_TERM * self.breadth(question), _MOST_RANKED)
            self._rankings[question] = self._runtime.search(question, k=k)
        return self._rankings[question]

    def named(self, question: str, found: Sequence[Table]) -> list[Table]:
        """List the best table, and those whose whole name the question says."""
        said = set(prose_terms(question))
        tables = [*found, *(hit.table for hit in self.ranking(question))]
        first: dict[frozenset[str], Table] = {}
        for at, table in enumerate(tables):
            if (terms := frozenset(subject_terms(table.name))) and (terms <= said or not at):
                first.setdefault(terms, table)
        return list(first.values())[:_MOST_NAMED]

    def is_sure(self, question: str, leading: Iterable[Table]) -> bool:
        """Whether every other table ranks far behind these."""
        hits, ids = self.ranking(question), {table.id for table in leading}
        if not (others := [hit.score for hit in hits if hit.table.id not in ids]):
            return True
        return max(others) - min(others) <= _CLEAR_LEAD * (hits[0].score - min(others))

    def neighbours(self, table: Table) -> list[Table]:
        """List the visible tables to which it has a key, and those that have one to it."""
        if table.source != WORKBENCH and table.id not in self._neighbours:
            catalog, visible = self._runtime.catalog, self._runtime.guard.visible
            targets = dict.fromkeys(key.table for key in table.foreign_keys)
            around = [*filter(None, map(catalog.get, targets)), *catalog.referring(table.id)]
            self._neighbours[table.id] = [
                other
                for other in filter(None, map(visible, around))
                # The policy may hide the column by which it refers.
                if other.id in targets or any(key.table == table.id for key in other.foreign_keys)
            ]
        return self._neighbours.get(table.id, [])

    def holders(self, question: str, found: Sequence[Table], *, width: int) -> list[Table]:
        """Find the tables of a small catalog that hold a name which `found` does not explain.

        The catalog indexes no values, so a search misses a table that only "Hamilton" points at.
        """
        if not len(found) < self._runtime.catalog.count() <= _SMALL_CATALOG:
            return []
        if self._gateway.cells.left == 0:
            return []
        schema = _name_stems(found)
        explained = set(schema)

        def explains_more(table: Table, columns: Sequence[Column]) -> bool:
            before = len(explained)
            for sample in self.samples(table, columns).values():
                named = link_values(question, sample.texts, schema=schema)
                explained.update(rare_stems(" ".join(named)))
            return len(explained) > before

        self._gateway.together(
            lambda table: explains_more(table, relevant_columns(question, table, width)), found
        )
        if (names := rare_stems(question)) <= explained:
            return []
        holders: list[Table] = []
        ends, ids = time.monotonic() + _HOLDER_SEARCH_S, {table.id for table in found}
        for hit in self._runtime.search(question, k=_SMALL_CATALOG):
            if names <= explained or len(holders) == _MOST_HOLDERS or time.monotonic() > ends:
                break
            texts = probes.text_columns(hit.table)
            if hit.table.id not in ids and explains_more(hit.table, texts):
                holders.append(hit.table)
                self._gateway.trail.add(
                    "find",
                    f"Found {hit.table.name}, by a value that the question names",
                    query=question,
                    tables=[hit.table.id],
                    reasons=[["holds a value that the question names"]],
                )
        return holders

    def refuse_if_withheld(self, question: str) -> None:
        """Asked for what the role may not see, say so, rather than that there is no such data."""
        if not self._runtime.policy.access.restricts:
            return
        for hit in self._runtime.catalog.search(question, k=3):
            if self._runtime.guard.withheld(question, hit.table):
                raise Refused(
                    "The question asks for data that the policy withholds from this role.",
                    rule="denied",
                    remedy="Ask without it, or ask the policy's owner for access.",
                )

    def outline(
        self, question: str, tables: Iterable[Table], *, width: int
    ) -> tuple[ShownTable, ...]:
        """Show tables without any value, each cut to its `width` most relevant columns."""
        catalog, guard = self._runtime.catalog, self._runtime.guard
        return tuple(
            ShownTable(
                table,
                self.shortest_path(table),
                tuple(map(ShownColumn, relevant_columns(question, table, width))),
                () if table.source == WORKBENCH else catalog.remarks(table, guard.visible),
                "" if table.source == WORKBENCH else self._runtime.dialect_of(table.source),
                joins=tuple(map(ShownJoin.of, table.foreign_keys)),
            )
            for table in map(self.without_values, tables)
        )

    def without_values(self, table: Table) -> Table:
        """An enum's type lists stored values, and a file's description is made of its cells."""
        columns = tuple(
            replace(column, type=_LABELS.sub(r"\1", column.type)) if "'" in column.type else column
            for column in table.columns
        )
        described = [table.description] if table.description else []
        is_file = isinstance(self._runtime.sources.get(table.source), LaidOut)
        paid = not is_file or self._gateway.cells.spend(f"notes on {table.id}", described)
        return replace(table, columns=columns, description=table.description if paid else "")

    def with_values(
        self, question: str, tables: Sequence[ShownTable], *, examples: bool = True
    ) -> tuple[ShownTable, ...]:
        """Add the stored values that the question names, then examples, while the budget lasts."""
        cells = self._gateway.cells
        reserve = cells.left // 2
        if cells.left == 0:
            return tuple(tables)
        sampled = self._gateway.together(
            lambda shown: (shown, self.samples(shown.table, [c.column for c in shown.columns])),
            (shown for shown in tables if not shown.is_outline),
        )
        schema = _name_stems(shown.table for shown, _ in sampled)

        def released(shown: ShownTable, column: Column, values: Sequence[str]) -> tuple[str, ...]:
            what = f"values of {shown.table.id}.{column.name}"
            return tuple(values) if cells.offer(what, values, keep=reserve) else ()

        def matched(shown: ShownTable, column: Column, sample: ColumnSample) -> ShownColumn:
            named = link_values(question, sample.texts, schema=schema) if sample.texts else []
            if sample.partial:
                named = [self._as_asked(question, shown.table, column, value) for value in named]
            named = list(dict.fromkeys(named))
            return ShownColumn(column, (), released(shown, column, named), True, sample.has_nulls)

        def exemplified(shown: ShownTable, each: ShownColumn, sample: ColumnSample) -> ShownColumn:
            if not examples or (each.column.name in shown.table.key_columns and not sample.texts):
                return each
            values = released(shown, each.column, sample.examples)
            return replace(each, examples=values, partial=sample.partial or not values)

        first = iter(
            [
                [(matched(shown, column, sample), sample) for column, sample in samples.items()]
                for shown, samples in sampled
            ]
        )
        return tuple(
            shown
            if shown.is_outline
            else replace(shown, columns=tuple(exemplified(shown, *pair) for pair in next(first)))
            for shown in tables
        )

    def small_table(self, shown: ShownTable, most_cells: int) -> tuple[tuple[object, ...], ...]:
        """Release every row of a table, if a result of its size would be shown whole."""
        table, cells, names = shown.table, self._gateway.cells, shown.table.column_names
        most = min(self._gateway.policy.disclosure.inline_rows, most_cells // max(len(names), 1))
        # A rule's filter would not bind a figure that is read straight off the rows.
        is_plain = len(shown.columns) == len(names) and not any(rule.filter for rule in shown.rules)
        is_small = table.source != WORKBENCH and 0 < (table.row_estimate or 0) <= most
        if not (is_plain and is_small and cells.left) or any(
            c.kind.is_bulky for c in table.columns
        ):
            return ()
        query, summary = probes.first_rows(table, list(names), most + 1), f"Sampled {table.id}"
        with suppress(*UNREAD):
            found = self._gateway.measure(query, kind="sample", summary=summary, cached=True)
            rows = tuple(tuple(map(clipped, row)) for row in found)
            flat = [cell for row in rows for cell in row]
            if len(rows) <= most and cells.spend(f"rows of {table.id}", flat, keep=cells.left // 2):
                return rows
        return ()

    def stored_values(self, table: Table, name: str) -> Sequence[str]:
        """Return sampled values for local use. They are not released: keep them out of prompts."""
        column = table.column(name)
        return self.samples(table, [column])[column].texts if column else ()

    def stored_examples(self, table: Table, name: str) -> Sequence[str]:
        """Return a few values of any type, for local use. They are not released either."""
        column = table.column(name)
        return self.samples(table, [column])[column].examples if column else ()

    def may_hold(self, table: Table, name: str, text: str) -> bool:
        """Whether a row that the role can see may have this value, which a sample can miss."""
        key = (table.id, name, text)
        if key not in self._held:
            query = probes.first_match(table, name, text)
            try:
                with self._sampling(query, table, _SAMPLE_TIMEOUT_S) as batches:
                    self._held[key] = any(batch.num_rows for batch in batches)
            except UNREAD as error:
                # An engine that rejects the value, as an enum does a label, cannot hold it.
                self._held[key] = not isinstance(error, QueryFailed)
        return self._held[key]

    def holds_dates(self, table: Table, column: Column) -> bool:
        return column.kind.has_date or self.samples(table, [column])[column].is_date

    def namesakes(self, table: Table) -> list[Table]:
        """List the other visible tables of the same name."""
        seen = map(self._runtime.guard.visible, self._runtime.catalog.named(table.name))
        return [other for other in seen if other and other.id != table.id]

    def shortest_path(self, table: Table) -> tuple[str, ...]:
        if table.source == WORKBENCH:
            return table.path
        taken = {
            tuple(part.casefold() for part in path[start:])
            for other in self._runtime.catalog.named(table.name)
            if other.id != table.id
            for path in (other.path, other.native)
            for start in range(len(path))
        }
        ends = [table.path[start:] for start in reversed(range(len(table.path)))]
        free = (end for end in ends if tuple(part.casefold() for part in end) not in taken)
        return next(free, table.path)

    def shared_dialect(self, tables: Iterable[Table]) -> str | None:
        """Return the dialect of these tables' sources, or None where they differ."""
        sources = {table.source for table in tables} - {WORKBENCH} or {WORKBENCH}
        dialects = set(map(self._runtime.dialect_of, sources))
        return dialects.pop() if len(dialects) == 1 else None

    def dialect(self, tables: Iterable[Table]) -> str:
        """Name the dialect of a query over all these tables. Where they differ, DuckDB runs it."""
        return self.shared_dialect(tables) or self._runtime.dialect_of(WORKBENCH)

    def conventions(self, tables: Iterable[Table]) -> list[str]:
        sources = self._runtime.sources
        said = (sources[table.source].conventions() for table in tables if table.source in sources)
        return list(dict.fromkeys(filter(None, said)))

    def document_names(self) -> list[str]:
        return [document.name for document in self._gateway.documents()]

    def documents_mention(self, question: str) -> bool:
        texts = [document.text for document in self._gateway.documents()]
        return bool(texts and rank_texts(question, texts, 1))

    def _as_asked(self, question: str, table: Table, column: Column, value: str) -> str:
        """Prefer the question's own spelling of a name, if only the sample lacks it."""
        spellings = () if value in re.split(r"\W+", question) else other_spellings(question, value)
        return next((text for text in spellings if self.may_hold(table, column.name, text)), value)

    def samples(self, table: Table, columns: Sequence[Column]) -> dict[Column, ColumnSample]:
        """Return what is known of these columns, for local use. None of it is released."""
        if table.source == WORKBENCH:
            return dict.fromkeys(columns, ColumnSample())
        cache, scope = self._runtime.cache, (table.id, self._gateway.version(table.source))
        known = {column: cache.get((scope, column.name)) for column in columns}
        unread = [c for c, sample in known.items() if sample is None and not c.kind.is_bulky]
        for column, sample in zip(unread, self._read(table, unread), strict=True):
            cache.put((scope, column.name), sample)
            known[column] = sample
        return {column: sample or ColumnSample() for column, sample in known.items()}

    def _sampling(
        self, query: exp.Select, table: Table, timeout_s: float
    ) -> AbstractContextManager[Iterator[pa.RecordBatch]]:
        summary = f"Sampled {table.id}"
        return self._gateway.scan(query, kind="sample", summary=summary, timeout_s=timeout_s)

    def _read(self, table: Table, columns: Sequence[Column]) -> list[ColumnSample]:
        if not columns:
            return []
        limit = min(SAMPLE_ROWS, SAMPLE_CELLS // len(columns))
        query = probes.first_rows(table, [column.name for column in columns], limit)
        try:
            with self._sampling(query, table, _SAMPLE_TIMEOUT_S) as batches:
                samples = sample_columns(batches, limit)
        except UNREAD:
            return [ColumnSample()] * len(columns)
        if not limit <= (table.row_estimate or 0) <= _FULLY_READ_ROWS:
            return samples
        # The first rows are often the oldest, and lack the names that people ask about.
        ends = time.monotonic() + _FULL_READ_S
        for index, (column, sample) in enumerate(zip(columns, samples, strict=True)):
            if (sample.texts or sample.is_date) and (left := ends - time.monotonic()) > 0:
                query = probes.commonest(table, column.name, SAMPLE_ROWS)
                with suppress(*UNREAD), self._sampling(query, table, left) as batches:
                    (grouped,) = sample_columns(batches, SAMPLE_ROWS)
                    samples[index] = replace(grouped, is_unique=sample.is_unique)
        return samples


def _name_stems(tables: Iterable[Table]) -> set[str]:
    names = (name for table in tables for name in (table.name, *table.column_names))
    return stems(spaced_at_humps(" ".join(names)))
