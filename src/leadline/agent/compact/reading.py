"""Turns a small model's shorthand into plain SQLite over the real names."""

import re
from collections.abc import Sequence
from datetime import date

from sqlglot import exp

from leadline.agent.compact import macros
from leadline.agent.compact.joining import complete_joins
from leadline.agent.compact.names import Names, plain_name
from leadline.agent.mend.literals import Values
from leadline.agent.mend.names import RESERVED
from leadline.agent.replies import fenced_code
from leadline.core.briefing import ShownTable
from leadline.query import ResolvedQuery
from leadline.query.trees import quoted

_MACRO_CALL = re.compile(rf"""('[^']*'|"[^"]*")|\b({"|".join(macros.NAMES)})\(""", re.IGNORECASE)
_HEADINGS = {exp.Sum: "total", exp.Avg: "average", exp.Max: "highest", exp.Min: "lowest"}


def read_compact(
    reply: str,
    tables: Sequence[ShownTable],
    *,
    today: date | None = None,
    examples: Values = lambda table, column: (),
) -> str:
    """Decode a reply. One that is not a query comes back as it is, for the guard to explain."""
    text = fenced_code(reply, "sql") or reply.strip()
    marked = _MACRO_CALL.sub(lambda call: call[1] or f"{macros.MARK}{call[2].lower()}(", text)
    query = ResolvedQuery.parse(marked, "sqlite", [shown.table for shown in tables])
    if query is None:
        return text
    names, tree = Names(tables), query.tree
    _head_outputs(tree, names)
    _restore_names(query, names)
    complete_joins(query)
    _divide_exactly(tree)
    _rank_nulls_last(tree)
    macros.expand_macros(query, today or date.today(), examples)
    for name in tree.find_all(exp.Identifier):
        # SQLite would take a quoted name that it cannot find for a string.
        if name.name.isidentifier() and not RESERVED.fullmatch(name.name.lower()):
            name.set("quoted", False)
    return query.sql()


def _restore_names(query: ResolvedQuery, names: Names) -> None:
    tree = query.tree
    defined = {alias.name.lower() for alias in tree.find_all(exp.TableAlias)}
    known = {name: shown for name, shown in names.tables.items() if name not in defined}
    for node in tree.find_all(exp.Table):
        if not node.db and (shown := known.get(node.name.lower())):
            parts = zip(("this", "db", "catalog"), reversed(shown.path), strict=False)
            for key, part in parts:
                node.set(key, quoted(part))
            if len(query.named([shown.table.name])) > 1 and not node.alias:
                node.set("alias", exp.TableAlias(this=quoted(names.table(shown.table.id) or "")))
    for column in tree.find_all(exp.Column):
        shown = known.get(column.table.lower())
        if shown and len(query.named([shown.table.name])) == 1:
            column.set("table", quoted(shown.table.name))
        if real := names.columns.get(column.name.lower()):
            column.set("this", quoted(real))
            if stored := query.stored(column):
                column.set("this", quoted(stored[1].name))
    for alias in tree.find_all(exp.Alias):
        if real := names.columns.get(alias.alias.lower()):
            alias.set("alias", quoted(real))


def _divide_exactly(tree: exp.Expr) -> None:
    """Nobody who asks for a ratio wants it cut to a whole number."""
    for division in list(tree.find_all(exp.Div)):
        # What a test holds, as in `price > 9.99`, does not reach the quotient.
        operands = division.walk(prune=lambda node: isinstance(node, exp.Predicate))
        if not (any(map(_settles_division, operands)) or _rounds_down(division)):
            division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))


def _rounds_down(division: exp.Div) -> bool:
    """`age / 10 * 10` makes bands of ten."""
    outer = division.parent.parent if isinstance(division.parent, exp.Paren) else division.parent
    return isinstance(outer, exp.Mul) and division.right in (outer.left, outer.right)


def _rank_nulls_last(tree: exp.Expr) -> None:
    """The lowest price is not a missing one, though SQLite sorts those first."""
    for key in tree.find_all(exp.Ordered):
        is_cut = (select := key.parent_select) and select.args.get("limit")
        if is_cut and not isinstance(key.this, exp.Count):
            key.set("nulls_first", False)


def _settles_division(node: exp.Expr) -> bool:
    """A fraction or a cast shows that types were thought of. Parts of a date are meant whole."""
    return isinstance(node, exp.TimeToStr | exp.Cast) or (node.is_number and "." in node.name)


def _head_outputs(tree: exp.Expr, names: Names) -> None:
    """Give computed columns headings, which the model is not asked to spend words on."""
    if not isinstance(tree, exp.Select):
        return
    taken = {*names.columns, *(column.name.lower() for column in tree.find_all(exp.Column))}
    for item in list(tree.expressions):
        heading = _heading(item)
        if heading in taken:
            heading = f"{heading}_value"
        if heading and heading not in taken:
            taken.add(heading)
            item.replace(exp.Alias(this=item.copy(), alias=quoted(heading)))


def _heading(item: exp.Expr) -> str:
    if isinstance(item, exp.Neg):
        item = item.this
    if name := macros.macro_name(item):
        return {"share": "percent", "running": "running_total"}.get(name, name)
    subject = [each.name for each in item.find_all(exp.Column) if each.name.lower() != "total"]
    if isinstance(item, exp.Count):
        return plain_name("_".join([*subject[:1], "count"]))
    if isinstance(item, exp.AggFunc) and type(item) in _HEADINGS:
        return plain_name(
            "_".join([_HEADINGS[type(item)], *(subject if len(subject) == 1 else ())])
        )
    return ""
