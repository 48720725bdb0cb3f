"""Running BQL, beanquery's own language, for reading only."""

import dataclasses
import datetime
import functools
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import beanquery
import pyarrow as pa
from beancount.core import data
from beancount.core.amount import Amount
from beancount.core.inventory import Inventory
from beancount.core.position import Position
from beancount.parser import printer
from beanquery import compiler
from beanquery.parser import ast

from leadline.core.errors import InvalidQuery, LeadlineError, QueryFailed, Refused
from leadline.core.hooks import NativeResult
from leadline.core.notes import Note
from leadline.sources.ledger.messages import MIXED_ORDER
from leadline.sources.ledger.worker.columns import decimals, metadata_text
from leadline.sources.ledger.worker.loading import Ledger

_MAX_LENGTH = 10_000
_READS = (ast.Select, ast.Balances, ast.Journal, ast.Print)
_UNDATED_ARITY = {"convert": 2, "getprice": 2, "value": 1}
_PLAIN_TYPES = {bool: pa.bool_(), int: pa.int64(), datetime.date: pa.date32()}
_SYNTAX = (
    "BQL is one SELECT, BALANCES, JOURNAL or PRINT. It has no JOIN, WITH, CASE or LIKE: match "
    "with account ~ '^Expenses', test a tag with 'name' IN tags, and leave dates unquoted."
)


def prepare(ledger: Ledger) -> None:
    """Do beforehand what should not count against a query's time limit."""
    _connection(ledger)


@functools.lru_cache(maxsize=1)
def _connection(ledger: Ledger) -> Any:
    return beanquery.connect(
        "beancount:", entries=ledger.entries, errors=ledger.errors, options=ledger.options
    )


def query(ledger: Ledger, text: str) -> NativeResult:
    connection = _connection(ledger)
    try:
        statement = _parse(connection, text)
        notes = [Note("converted", said) for said in sorted(set(_price_notes(statement)))]
        _date_prices(statement, ledger.version.today)
        cursor = connection.execute(statement)
        for select in (node for node in statement.walk() if isinstance(node, ast.Select)):
            _refuse_mixed_totals(connection, select)
            notes += _check_ranking(connection, select)
        rows = cursor.fetchall()
        arrays = [
            _array([row[index] for row in rows], column.datatype)
            for index, column in enumerate(cursor.description)
        ]
    except beanquery.ProgrammingError as error:
        raise _mistake(connection, error) from error
    except LeadlineError:
        raise
    except Exception as error:  # beanquery lets out whatever a function raises.
        raise QueryFailed(
            f"beanquery failed: {error or type(error).__name__}.",
            remedy="Check the query's dates, patterns and function arguments.",
        ) from error
    names = [column.name for column in cursor.description]
    is_pivoted = bool(getattr(statement, "pivot_by", None))
    return NativeResult(pa.table(arrays, names=names), tuple(notes), is_pivoted)


def _parse(connection: Any, text: str) -> Any:
    if len(text) > _MAX_LENGTH:
        raise Refused(
            f"The query is over {_MAX_LENGTH:,} characters.", rule="size", remedy="Shorten it."
        )
    statement = connection.parse(text)
    if not isinstance(statement, _READS):
        raise Refused(
            "Only BQL that reads the ledger can run.",
            rule="read-only",
            remedy="Use SELECT, BALANCES, JOURNAL or PRINT.",
        )
    if isinstance(statement, ast.Balances):
        return compiler.transform_balances(statement)
    return (
        compiler.transform_journal(statement) if isinstance(statement, ast.Journal) else statement
    )


def _date_prices(statement: Any, today: datetime.date) -> None:
    """Given no date, beanquery would take the last price, even one that is dated in the future."""
    for node in statement.walk():
        if isinstance(node, ast.Function) and len(node.operands) == _UNDATED_ARITY.get(node.fname):
            node.operands.append(ast.Constant(today))


def _mistake(connection: Any, error: Any) -> InvalidQuery:
    problem, fragment = str(error), ""
    if where := getattr(error, "parseinfo", None):
        text = where.tokenizer.text
        line, column = (
            text.count("\n", 0, where.pos) + 1,
            where.pos - text.rfind("\n", 0, where.pos),
        )
        fragment = text[where.pos : where.endpos].strip()
        near = text[where.pos :].strip().partition("\n")[0][:30]
        problem += f" at line {line}, column {column}" + (f", near {near!r}" if near else "")
    remedy = _SYNTAX
    if problem.startswith("column "):
        known = {name for table in connection.tables.values() for name in table.columns}
        remedy = f"Try one of: {', '.join(get_close_matches(fragment, sorted(known), cutoff=0))}."
    elif not isinstance(error, beanquery.ParseError):
        remedy = "Amounts are in position; dates are unquoted; account ~ 'pattern' matches text."
    return InvalidQuery(f"BQL: {problem}.", rule="bql", remedy=remedy)


def _refuse_mixed_totals(connection: Any, select: Any) -> None:
    """A sum of positions keeps currencies apart, but a total of bare numbers does not."""
    for call in _totals(select):
        probe = dataclasses.replace(select, limit=None, pivot_by=None, distinct=None)
        if (unit := _unit(call.operands[0], probe)) is None:
            continue
        ends = [ast.Target(ast.Function(end, [unit]), f"_{end}") for end in ("min", "max")]
        probe.targets = [*select.targets, *ends]
        if any(row[-2] != row[-1] for row in connection.execute(probe)):
            raise InvalidQuery(
                f"{call.text} would take different currencies together.",
                rule="mixed-currencies",
                remedy="Group by currency, or use sum(convert(position, 'CUR', date)) to convert.",
            )


def _check_ranking(connection: Any, select: Any) -> list[Note]:
    """Refuse to cut short a list that is sorted by amounts in several currencies."""
    if not select.order_by:
        return []
    key, targets = select.order_by[0].column, select.targets
    targets = targets if isinstance(targets, list) else []
    for position, target in enumerate(targets, 1):
        if key in (position, ast.Column(target.name)):
            key = target.expression
    probe = dataclasses.replace(select, limit=None, pivot_by=None, distinct=None)
    if unit := _unit(key, probe):
        key = ast.Function("first", [unit]) if _is_aggregate(key) else unit
    if select.group_by and not _is_aggregate(key):
        key = ast.Function("first", [key])
    probe.targets = [*targets, ast.Target(key, "_key")]
    keys = [row[-1] for row in connection.execute(probe)]
    if len(set(keys) - {None} if unit else {c for key in keys for c in _currencies(key)}) < 2:
        return []
    if select.limit is None:
        return [MIXED_ORDER]
    raise InvalidQuery(
        "The query would rank amounts in different currencies against each other.",
        rule="mixed-currencies",
        remedy="Filter on one currency, or order by convert(position, 'CUR', date).",
    )


def _currencies(value: Any) -> Collection[str]:
    if isinstance(value, Inventory):
        return list(value.currencies())
    amount = value.units if isinstance(value, Position) else value
    return [amount.currency] if isinstance(amount, Amount) else []


def _totals(select: Any) -> Iterator[Any]:
    for node in ast.walk([select.targets, select.group_by, select.order_by]):
        if isinstance(node, ast.Function) and node.fname in ("sum", "min", "max"):
            yield node


def _unit(expression: Any, select: Any) -> Any:
    """Return an expression for the currency of a bare number, adding it to any subquery read."""
    match expression:
        case ast.Column(name) if isinstance(select.from_clause, ast.Select):
            inner = select.from_clause = dataclasses.replace(select.from_clause)
            targets = inner.targets
            if not isinstance(targets, list):  # SELECT * passes on what its own subquery adds.
                is_nested = isinstance(inner.from_clause, ast.Select)
                return _unit(expression, inner) if is_nested else None
            named = (t.expression for t in targets if (t.name or t.expression.text) == name)
            found = next(named, None)
            if (unit := _unit(found, inner)) is None:
                return None
            if inner.group_by or any(_totals(inner)):
                unit = ast.Function("first", [unit])
            inner.targets = [*targets, ast.Target(unit, f"_unit{len(targets)}")]
            return ast.Column(inner.targets[-1].name)
        case ast.Column("number" | "cost_number" as name):
            return ast.Column(name.replace("number", "currency"))
        case ast.Attribute(operand, "number"):
            return ast.Attribute(operand, "currency")
        case ast.Function("number", operands) if not any(map(_is_aggregate, operands)):
            return ast.Function("currency", operands)
        case ast.Function("number" | "getprice"):
            return None
        case ast.Function(_, [operand, *_]) | ast.Neg(operand):
            return _unit(operand, select)
        case ast.Mul(left, right) if "getprice" in (expression.text or "").lower():
            return None
        case ast.Mul(left, right):
            # A number of units times a cost or price is in the currency of the latter.
            first, second = (right, left) if left == ast.Column("number") else (left, right)
            return _unit(first, select) or _unit(second, select)
        case ast.BinaryOp(left, right):
            return _unit(left, select) or _unit(right, select)
    return None


def _is_aggregate(expression: Any) -> bool:
    calls = (node.fname for node in ast.walk(expression) if isinstance(node, ast.Function))
    return not {"sum", "count", "first", "last", "min", "max"}.isdisjoint(calls)


def _price_notes(statement: Any) -> Iterator[str]:
    for node in statement.walk():
        match node:
            case ast.Function("convert", [_, _, *when]) | ast.Function("value", [_, *when]):
                yield f"Converted at {_price_at(when)}. An amount with no price stays unconverted."
            case ast.Function("getprice", [_, _, *when]):
                yield f"Used {_price_at(when)}. A sum leaves out any amount with no price."


def _price_at(when: Sequence[Any]) -> str:
    if not when:
        return "the latest price"
    if when[0] == ast.Column("date"):
        return "the price on each transaction's date"
    return f"the price on {when[0].text}"


def _array(values: Sequence[Any], declared: type) -> pa.Array:
    kinds = {type(value) for value in values if value is not None} or {declared}
    if kinds == {Decimal}:
        return decimals(values)
    if len(kinds) == 1 and (plain := _PLAIN_TYPES.get(kinds.pop())):
        return pa.array(values, plain)
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: Any) -> str:
    """Write a value as Beancount does, so that every amount keeps its currency beside it."""
    if isinstance(value, data.ALL_DIRECTIVES):
        return str(printer.format_entry(value)).rstrip()
    if isinstance(value, Inventory):
        return ", ".join(map(_text, sorted(value.get_positions())))
    if isinstance(value, Amount):
        return f"{value.number:f} {value.currency}"
    if isinstance(value, dict):
        return metadata_text(value)
    if isinstance(value, set | frozenset | list):
        return ",".join(sorted(map(_text, value)))
    return str(value)
