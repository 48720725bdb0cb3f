"""Breaks right queries on generated data, each in a spelling that the seed picks."""

import random
import re
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from leadline import Analyst
from tests.checks import hotel
from tests.checks.checking import run


def _stored(tree):
    return [node for node in tree.find_all(exp.Table) if node.name in hotel.SCHEMA]


def through_ctes(tree):
    names = {node.name for node in _stored(tree)}
    for node in _stored(tree):
        node.replace(exp.table_(f"every_{node.name}", alias=node.alias_or_name))
    for name in sorted(names):
        tree.with_(f"every_{name}", f"SELECT * FROM {name}", copy=False)
        ctes = tree.args["with_"].expressions
        tree.args["with_"].set("expressions", [ctes[-1], *ctes[:-1]])
    return tree


def through_subqueries(tree):
    """List the columns that the query names, so that the others are out of its sight."""
    named = {node.name for node in tree.find_all(exp.Identifier)}
    for node in _stored(tree):
        columns = re.findall(r"[a-z_]+", hotel.SCHEMA[node.name])
        listed = [name for name in columns if name in named] or columns[:1]
        node.replace(exp.select(*listed).from_(node.name).subquery(node.alias_or_name))
    return tree


def with_commas(tree):
    for join in list(tree.find_all(exp.Join)):
        if join.args.get("on") and not join.side:
            join.parent.where(join.args["on"].pop(), copy=False)
    return tree


def with_using(tree):
    for join in tree.find_all(exp.Join):
        if isinstance(join.args.get("on"), exp.EQ):
            join.set("using", [join.args["on"].pop().left.this])
    return tree


def as_a_step(tree):
    return tree if tree.args.get("with_") else exp.select("*").from_("step").with_("step", tree)


SPELLINGS = (
    lambda tree: tree,
    through_ctes,
    through_subqueries,
    with_commas,
    with_using,
    as_a_step,
)


@dataclass(frozen=True)
class Trial:
    kind: str
    sql: str
    is_caught: bool
    is_repaired: bool
    """Whether the suggestion gives the right query's rows."""
    is_false_alarm: bool
    """Whether the right query draws that kind of warning."""


def trials(seed, folder):
    """Yield a trial for each broken query whose rows differ from the right one's."""
    rng, dialect = random.Random(seed), ("sqlite", "duckdb")[seed % 2]
    naming = rng.choice([hotel.snake, hotel.camel])
    script = hotel.script(hotel.generate(seed, clean=False), dialect, naming)
    with Analyst(
        hotel.write(folder / f"h{seed}.{dialect}", dialect, script), home=folder
    ) as analyst:
        for case in hotel.CASES:
            if dialect in (case.only or [dialect]):
                yield from _trial(analyst, _respelt(case, rng.choice(SPELLINGS)), dialect, naming)


def _respelt(case, spelling):
    broken, right = (
        spelling(sqlglot.parse_one(sql, read="duckdb")).sql("duckdb")
        for sql in (case.broken, case.right)
    )
    return replace(case, broken=broken, right=right)


def _trial(analyst, case, dialect, naming):
    broken, right = (case.written(sql, dialect, naming) for sql in (case.broken, case.right))
    rows, notes = run(analyst, broken, case.question)
    right_rows, right_notes = run(analyst, right, case.question)
    if rows != right_rows:
        note = notes.get(case.kind)
        is_repaired = (
            bool(note and note.suggestion) and run(analyst, note.suggestion)[0] == right_rows
        )
        yield Trial(case.kind, broken, note is not None, is_repaired, case.kind in right_notes)
