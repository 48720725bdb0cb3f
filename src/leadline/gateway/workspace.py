"""The named steps of a question or a session. Any of them can be spelt as one query."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import sqlglot
from sqlglot import exp

from leadline.core.errors import InvalidQuery
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH, CheckedQuery
from leadline.core.tables import Table
from leadline.core.values import rows_of
from leadline.gateway.runtime import Runtime
from leadline.guard.translation import translate


class Workspace(Mapping[str, Rows]):
    """Steps by name. `earlier` ones are kept only if they were read under today's policy."""

    def __init__(self, runtime: Runtime, earlier: Iterable[Rows] = ()) -> None:
        self._runtime = runtime
        given = list(earlier)
        self._steps = {rows.name: rows for rows in given if rows.access == runtime.policy.access}
        # The name of one that is dropped is not used again, or a query would read other rows by it.
        self._earlier = {rows.name for rows in given}

    def __getitem__(self, name: str) -> Rows:
        return self._steps[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def tables(self) -> list[Table]:
        return [rows.table for rows in self.values()]

    def add(self, rows: Rows) -> Rows:
        """Give a step the next name that no step and no table has."""
        number = max((int(name[1:]) for name in (*self, *self._earlier)), default=0) + 1
        while self._runtime.catalog.named(f"r{number}"):
            number += 1
        return self.update(replace(rows, name=f"r{number}"))

    def update(self, rows: Rows) -> Rows:
        self._steps[rows.name] = rows
        return rows

    def annotate(self, rows: Rows, notes: Iterable[Note]) -> Rows:
        """Add notes to a step. The steps that read it from now on carry them too."""
        return self.update(replace(rows, notes=tuple(dict.fromkeys([*rows.notes, *notes]))))

    def discard(self, *, keep: Collection[str] = ()) -> None:
        """Remove the stored results of the steps added here, but for those with these ids."""
        for name, rows in self.items():
            if name not in self._earlier and rows.result.id not in keep:
                self._runtime.store.discard(rows.result)

    def dialect(self, rows: Rows) -> str:
        """Name the dialect in which a step runs by itself: that of its tables' one source."""
        sources = sources_read(rows)
        return self._runtime.dialect_of(sources.pop() if len(sources) == 1 else WORKBENCH)

    def spell(self, rows: Rows, dialect: str) -> str:
        """Write a query with the steps that it reads as CTEs. Raises InvalidQuery if it cannot."""
        *inputs, last = lineage(rows)
        return self._with_steps(self._tree(last, dialect), inputs, dialect)

    def inline(self, query: CheckedQuery, steps: Iterable[Rows]) -> str:
        """Write a query that has yet to run, with these steps as CTEs."""
        dialect = self._runtime.dialect_of(query.source)
        return self._with_steps(sqlglot.parse_one(query.display_sql, dialect), steps, dialect)

    def for_source(self, query: CheckedQuery) -> str | None:
        """Write a query of steps and stored tables for their one source, if it can run it all."""
        read = (self[table.id] for table in query.tables if table.source == WORKBENCH)
        steps = {step.name: step for rows in read for step in lineage(rows)}.values()
        sources = {table.source for table in query.tables} - {WORKBENCH}
        if not steps or len(sources) != 1 or any(_is_local(step, sources) for step in steps):
            return None
        dialect, local = map(self._runtime.dialect_of, (*sources, WORKBENCH))
        try:
            tree = sqlglot.parse_one(translate(query.display_sql, local, dialect), dialect)
            return self._with_steps(tree, steps, dialect)
        except InvalidQuery:
            return None

    def _with_steps(self, tree: exp.Expr, steps: Iterable[Rows], dialect: str) -> str:
        ctes = [_cte(step, self._tree(step, dialect)) for step in steps]
        clause = tree.args.get("with_") or exp.With()
        clause.set("expressions", [*ctes, *clause.expressions])
        tree.set("with_", clause)
        return tree.sql(dialect, pretty=True, comments=False)

    def _tree(self, rows: Rows, dialect: str) -> exp.Expr:
        if rows.query is None:
            return _constant(rows)
        sql, written = rows.query.display_sql, self._runtime.dialect_of(rows.query.source)
        return sqlglot.parse_one(
            sql if written == dialect else translate(sql, written, dialect), dialect=dialect
        )


def lineage(rows: Rows) -> list[Rows]:
    """List a step after the steps that its SQL reads, each after its own."""
    read = [step for each in rows.inputs for step in lineage(each)] if rows.query else []
    return [*{step.name: step for step in read}.values(), rows]


def sources_read(rows: Rows) -> set[str]:
    queries = (step.query for step in lineage(rows) if step.query)
    return {table.source for query in queries for table in query.tables} - {WORKBENCH}


def _is_local(step: Rows, sources: set[str]) -> bool:
    return step.query is None or step.query.source not in sources or step.is_distorted


def _cte(rows: Rows, query: exp.Expr) -> exp.CTE:
    names = rows.table.column_names
    is_named = isinstance(query, exp.Query) and tuple(query.named_selects) == names
    columns = [] if is_named else [exp.to_identifier(name, quoted=True) for name in names]
    return exp.CTE(
        this=query, alias=exp.TableAlias(this=exp.to_identifier(rows.name), columns=columns)
    )


def _constant(rows: Rows) -> exp.Expr:
    """What Python or a formula worked out has no SQL, so its rows are written out."""
    if not 0 < rows.result.row_count <= rows.result.head.num_rows:
        raise InvalidQuery(f"{rows.name} cannot be written as SQL.", rule="size")
    try:
        values = exp.values(rows_of(rows.result.head), alias=rows.name)
    except ValueError as error:
        raise InvalidQuery(f"{rows.name} cannot be written as SQL.", rule="syntax") from error
    return exp.select("*").from_(values)
