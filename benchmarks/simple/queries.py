"""A one-table query: its SQL, and its rows where nobody could dispute them."""

import sqlite3
from dataclasses import dataclass, replace

from benchmarks.simple.tables import Column, Table

MOST_RESULT_ROWS = 40


class Unsuitable(Exception):
    """The table cannot give a question of the kind drawn, or none with one right answer."""


@dataclass(frozen=True)
class Filter:
    column: Column
    operator: str
    value: str | int | float

    @property
    def sql(self) -> str:
        # A clean value holds no quote, so that its repr is its literal.
        return f'"{self.column.name}" {self.operator} {self.value!r}'


@dataclass(frozen=True)
class Query:
    table: Table
    aggregate: str = ""
    """count, sum, avg, min or max. With none, the query lists the rows' labels."""
    measure: Column | None = None
    filters: tuple[Filter, ...] = ()
    by: Column | None = None
    limit: int = 0
    descending: bool = True

    def sql(self, *, with_ranked: bool = False) -> str:
        figure = f'"{self.measure.name}"' if self.measure else "*"
        if self.aggregate:
            figure = f"{self.aggregate.upper()}({figure})"
        key = self.by if self.aggregate else self.table.label
        shown = [f'"{key.name}"'] if key else []
        if with_ranked or (self.aggregate and not self.limit):
            shown.append(figure)
        sql = f'SELECT {", ".join(shown)} FROM "{self.table.name}"'
        if self.filters:
            sql += " WHERE " + " AND ".join(each.sql for each in self.filters)
        if self.by:
            sql += f' GROUP BY "{self.by.name}"'
        if self.limit:
            sql += f" ORDER BY {figure} {'DESC' if self.descending else 'ASC'} LIMIT {self.limit}"
        return sql

    def rows(self, database: sqlite3.Connection, *, with_ranked: bool = False) -> list[tuple]:
        return database.execute(self.sql(with_ranked=with_ranked)).fetchall()

    def check(self, database: sqlite3.Connection) -> None:
        """Raise Unsuitable unless the result is beyond dispute and each filter bears on it."""
        rows = self.rows(database)
        if not (2 if self.by and not self.limit else 1) <= len(rows) <= MOST_RESULT_ROWS:
            raise Unsuitable
        if rows == [(0,)] or len(set(rows)) < len(rows) or any(None in row for row in rows):
            raise Unsuitable
        if self.limit:
            one_more = replace(self, limit=self.limit + 1).rows(database, with_ranked=True)
            if len({figure for _, figure in one_more} - {None}) <= self.limit:
                raise Unsuitable
        for dropped in self.filters:
            others = tuple(each for each in self.filters if each is not dropped)
            if replace(self, filters=others).rows(database) == rows:
                raise Unsuitable
