"""The places where a query could confuse currencies, each with the condition under which it does.

That depends on the rows, so the conditions are planted in a copy of the query, which then fails at
the first that holds.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sqlglot import exp

from leadline.query import Relation
from leadline.query.trees import arms, clause, conjuncts, own
from leadline.sources.ledger.currencies import trees
from leadline.sources.ledger.currencies.money import COUNTING, PICKING, Node, Tracer, unless_zero

_COMPARING = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.Between)


class Fault(Enum):
    TOTAL = auto()
    """Amounts in different currencies are added, or the largest of them is chosen."""
    COMPARISON = auto()
    ORDER = auto()
    THRESHOLD = auto()
    """One bare number is compared with amounts in different currencies."""
    LOST = auto()
    """An inner join drops the amounts that find no price."""


@dataclass(frozen=True, slots=True)
class CurrencyCheck:
    fault: Fault
    node: Node
    """An expression, or a query if the condition is about all its rows."""
    condition: Node
    grouping: Node | None = None
    """For a total: what it would have to be grouped by."""
    position: int = 0
    """For an order: which of its keys."""

    @property
    def picks_rows(self) -> bool:
        """Whether an order decides which rows are kept."""
        distinct = self.node.args.get("distinct")
        is_on = isinstance(distinct, exp.Distinct) and distinct.args.get("on")
        return bool(is_on or (self.position == 0 and self.node.args.get("limit")))

    def plant(self, mark: str) -> exp.If:
        """Make the query fail on the condition, by a cast whose error quotes `mark`."""
        trap = exp.If(this=self.condition, true=exp.cast(exp.convert(mark), "INT"))
        passes = exp.Is(this=exp.Case(ifs=[trap]), expression=exp.null())
        if isinstance(self.node, exp.Query):
            list(arms(self.node))[-1].where(passes, copy=False)
        elif isinstance(self.node, exp.EQ):  # Left in the open, so that a join can hash on it.
            both = exp.And(expression=passes)
            self.node.replace(exp.Paren(this=both))
            both.set("this", self.node)
        else:
            branch = exp.If(this=passes)
            self.node.replace(exp.Case(ifs=[branch]))
            branch.set("true", self.node)
        return trap


def find_checks(tracer: Tracer) -> list[CurrencyCheck]:
    checks: list[CurrencyCheck] = []
    for node in list(tracer.query.tree.walk()):
        if isinstance(clause(node), exp.Group):
            continue
        if isinstance(node, exp.Select | exp.SetOperation):
            checks += _order(tracer, node)
        elif isinstance(node, exp.Window):
            checks += _window(tracer, node)
        elif isinstance(node, exp.Mul | exp.Div):
            checks += _lookup(tracer, node)
        elif isinstance(node, (exp.Add, exp.Sub, exp.Greatest, exp.Least, *_COMPARING)):
            checks += _operands(tracer, node)
        elif trees.is_aggregate(node):
            checks += _aggregate(tracer, node)
    return checks


def _aggregate(tracer: Tracer, call: Node) -> Iterator[CurrencyCheck]:
    whole = trees.whole_call(call)
    taken = [None if isinstance(call, (*COUNTING, *PICKING)) else trees.aggregated(call)]
    if isinstance(call, exp.ArgMax | exp.ArgMin):
        taken.append(call.expression)
    taken += [order.expressions[0].this for order in own(call, exp.Order)]
    for amount in taken:
        if amount and (money := tracer.money(amount)):
            counted = unless_zero(amount, money)
            low, high = (trees.recalled(whole, exp.func(end, counted)) for end in ("MIN", "MAX"))
            yield CurrencyCheck(Fault.TOTAL, whole, low.neq(high), money.currency)


def _operands(tracer: Tracer, node: Node) -> Iterator[CurrencyCheck]:
    operands = list(node.iter_expressions())
    amounts = [(each, money) for each in operands if (money := tracer.money(each))]
    is_comparison = isinstance(node, _COMPARING)
    for one, other in itertools.combinations(amounts, 2):
        if one[1].currency == other[1].currency:
            continue
        differ = unless_zero(*one).neq(unless_zero(*other))
        if is_comparison:
            holds = [node] if isinstance(node, exp.EQ) else []
            yield CurrencyCheck(
                Fault.COMPARISON, node, exp.and_(differ, *holds, *_when_it_matters(node))
            )
        else:
            yield CurrencyCheck(Fault.TOTAL, node, differ)
    is_bare = any(each.is_number and each.to_py() for each in operands)
    if is_comparison and is_bare and amounts and not isinstance(node, exp.EQ):
        yield from _threshold(node, amounts[0][1].currency)


def _when_it_matters(condition: Node) -> Iterator[Node]:
    """Yield what must hold of the rest of a larger condition for this part to decide it."""
    while isinstance(parent := condition.parent, exp.And | exp.Or | exp.Paren | exp.Not):
        if isinstance(parent, exp.And | exp.Or):
            other = parent.right if condition is parent.left else parent.left
            holds = exp.func("COALESCE", other, exp.false())
            yield holds if isinstance(parent, exp.And) else exp.not_(holds)
        condition = parent


def _threshold(comparison: Node, currency: Node) -> Iterator[CurrencyCheck]:
    while isinstance(comparison.parent, exp.Not | exp.Paren):
        comparison = comparison.parent
    select = comparison.parent_select
    if select is None:
        return
    place, stand_in = clause(comparison), exp.true()
    if isinstance(place, exp.Where | exp.Having | exp.Join):
        matters = exp.and_(exp.true(), *_when_it_matters(comparison))
        currency = exp.Case(ifs=[exp.If(this=matters, true=currency.copy())])
        comparison.replace(stand_in)
    rows = select.copy()
    stand_in.replace(comparison)
    if trees.is_grouped(select) and not any(map(trees.is_aggregate, currency.walk())):
        for part in ("expressions", "group", "having"):
            rows.set(part, None)
    rows.set("qualify", None)
    yield CurrencyCheck(Fault.THRESHOLD, select, _several(rows, currency))


def _order(tracer: Tracer, query: exp.Query) -> Iterator[CurrencyCheck]:
    if not query.args.get("order") or not (query is tracer.query.tree or query.args.get("limit")):
        return
    written = [ordered.this for ordered in query.args["order"].expressions]
    if isinstance(query, exp.SetOperation):
        names = [name.casefold() for name in query.named_selects]
        name = written[0].name.casefold()
        position = (
            int(name) - 1 if written[0].is_int else names.index(name) if name in names else -1
        )
        if 0 <= position < len(names) and (money := tracer.export(query, position)):
            rows = exp.select().from_(_unordered(query.copy()).subquery("_arms"))
            yield CurrencyCheck(Fault.ORDER, query, _several(rows, money.currency))
        return
    assert isinstance(query, exp.Select)
    keys = [tracer.query.meaning(key) for key in written]
    for position, key in enumerate(keys):
        if money := tracer.money(key):
            mixed = _several(query.copy(), unless_zero(key, money), keys[:position])
            yield CurrencyCheck(Fault.ORDER, query, mixed, position=position)


def _window(tracer: Tracer, window: exp.Window) -> Iterator[CurrencyCheck]:
    order, select = window.args.get("order"), window.parent_select
    if order and select and (money := tracer.money(key := order.expressions[0].this)):
        rows = select.copy()
        rows.set("qualify", None)
        partition = window.args.get("partition_by") or ()
        yield CurrencyCheck(Fault.TOTAL, window, _several(rows, unless_zero(key, money), partition))


def _several(rows: exp.Select, currency: Node, within: Sequence[Node] = ()) -> Node:
    """Whether the rows of a SELECT that agree on `within` differ in currency. It takes `rows`."""
    names = [f"_key{n}" for n in range(len(within))]
    for value, name in zip((currency, *within), ("_currency", *names), strict=True):
        rows.append("expressions", exp.alias_(value, name))
    counted = exp.select("1").from_(_unordered(rows).subquery("_rows")).group_by(*names)
    return exp.Exists(this=counted.having("MIN(_currency) <> MAX(_currency)"))


def _unordered(query: exp.Query) -> exp.Query:
    for part in ("order", "limit", "offset", "distinct", "with_"):
        query.set(part, None)
    return query


def _lookup(tracer: Tracer, product: exp.Binary) -> Iterator[CurrencyCheck]:
    """Look for an amount that the join to its price leaves out."""
    select, amounts, prices = product.parent_select, [], []
    for column in own(product, exp.Column):
        owners, money = tracer.query.owners(column), tracer.money(column)
        if money and owners and owners[0].node.parent_select is select:
            amounts += [] if money.per else [(column, owners[0])]
            prices += [owners[0]] if money.is_listed else []
    if select and amounts and prices and prices[0].node is not amounts[0][1].node:
        yield from _unmatched(tracer, select, amounts[0][0], prices[0])


def _unmatched(
    tracer: Tracer, select: exp.Select, amount: exp.Column, price: Relation
) -> Iterator[CurrencyCheck]:
    query, relations = tracer.query, tracer.query.relations(select)
    sides = [each.join.side for each in relations if each.join]
    if (price.join and price.join.side) or {"RIGHT", "FULL"}.intersection(sides):
        return
    rows, conditions = exp.select("1"), conjuncts(select.args.get("where"))
    on_price: list[Node] = []
    for relation in relations:
        join = relation.join
        if join and join.side:
            if not rows.args.get("from_"):
                return
            rows.append("joins", join.copy())
            continue
        conditions += conjuncts(join.args.get("on")) if join else []
        for name in query.shared_names(join) if join else ():
            other = next(each for each in relations if query.has(each, name))
            equal = relation.column(name).eq(other.column(name))
            is_on_price = price.node is relation.node or price.node is other.node
            (on_price if is_on_price else conditions).append(equal)
        if relation.node is not price.node and rows.args.get("from_"):
            rows.append("joins", exp.Join(this=relation.node.copy()))
        elif relation.node is not price.node:
            rows = rows.from_(relation.node.copy())
    for condition in conditions:
        owners = (o for column in condition.find_all(exp.Column) for o in query.owners(column))
        if any(owner.node is price.node for owner in owners):
            on_price.append(condition)
        else:
            rows = rows.where(condition.copy())
    if any(map(_names_one_currency, on_price)):
        return
    found = exp.select("1").from_(price.node.copy()).where(*(each.copy() for each in on_price))
    lost = rows.where(amount.neq(0), exp.not_(exp.Exists(this=found)))
    yield CurrencyCheck(Fault.LOST, select, exp.Exists(this=lost))


def _names_one_currency(condition: Node) -> bool:
    """Whether it is like `prices.currency = 'GLD'`, which leaves the others out on purpose."""
    names = [column.name.casefold() for column in condition.find_all(exp.Column)]
    return isinstance(condition, exp.EQ | exp.In) and names == ["currency"]
