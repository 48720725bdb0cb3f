"""Tracing the currency of every amount in a query, as SQL that the engine can evaluate."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from sqlglot import exp

from leadline.query import Relation, ResolvedQuery
from leadline.query.trees import arms
from leadline.sources.ledger.currencies import trees

Node = exp.Expr
COUNTING = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Corr, exp.GroupConcat)
PICKING = (
    *(exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.First, exp.Last),
    *(exp.FirstValue, exp.LastValue, exp.NthValue, exp.Lag, exp.Lead),
)
_KEEPING = (
    *(exp.Alias, exp.Paren, exp.Neg, exp.Abs, exp.Cast, exp.Nullif, exp.Mod),
    *(exp.Round, exp.Trunc, exp.Floor, exp.Ceil),
)


class Flaw(IntEnum):
    """What can go wrong where an amount meets a price. Of several, the highest is reported."""

    WRONG_PRICE = 1
    NO_PRICE = 2


@dataclass(frozen=True, slots=True)
class Money:
    """What is known of an amount. Each expression is valid wherever the amount's own is."""

    currency: Node
    first_price: Node
    last_price: Node
    """The range of dates of the prices that went into it; NULL if none did."""
    per: Node | None = None
    """For a price: the currency of which it prices one unit."""
    conversions: frozenset[tuple[str, str]] = frozenset()
    """The ready-made conversions in it, as the table and the target currency."""
    is_listed: bool = False
    """For a price: whether it is looked up in a table, where an amount may find none."""
    flaw: Node | None = None
    """Gives the worst `Flaw` among the products that went into it, or NULL."""

    def map(self, change: Callable[[Node], Node]) -> Money:
        return replace(
            self,
            currency=change(self.currency),
            first_price=change(self.first_price),
            last_price=change(self.last_price),
            per=self.per and change(self.per),
            flaw=self.flaw and change(self.flaw),
        )


class Tracer:
    """Works on a tree without stars, to whose subqueries it adds the columns that it needs."""

    def __init__(self, query: ResolvedQuery, amounts: Mapping[str, Mapping[str, Money]]) -> None:
        """`amounts` holds, by table id, the columns that hold money."""
        self.query = query
        self._amounts = amounts
        self._exported: dict[tuple[int, int], Money | None] = {}
        self._scalars: dict[int, Money | None] = {}
        self._names = (f"_money{n}" for n in itertools.count())

    def money(self, node: Node | None) -> Money | None:
        match node:
            case exp.Column():
                return self._column(node)
            case exp.Subquery():
                return self._scalar(node.unnest())
            case _ if isinstance(node, _KEEPING):
                return self.money(node.this)
            case exp.Add() | exp.Sub():
                return self._sum_of_two(node)
            case exp.Mul() | exp.Div() | exp.IntDiv():
                return self._product(node)
            case exp.Case() | exp.If() | exp.Coalesce() | exp.Greatest() | exp.Least():
                return self._choice(node)
            case _ if isinstance(node, (exp.AggFunc, exp.Anonymous, *trees.CALL_WRAPPERS)):
                return self._aggregate(node)
        return None

    def export(self, query: Node, position: int) -> Money | None:
        """Add the money of a query's column to its result, and name the columns added."""
        key = id(query), position
        if key not in self._exported:
            self._exported[key] = None
            found = [(arm, self.money(arm.selects[position])) for arm in arms(query)]
            if known := [money for _, money in found if money]:
                parts = replace(known[0], flaw=_worst(*(money.flaw for money in known)))
                names = parts.map(lambda _: exp.column(next(self._names)))
                for arm, money in found:
                    for part in ("currency", "first_price", "last_price", "per", "flaw"):
                        if name := getattr(names, part):
                            value = getattr(money, part, None) or exp.null()
                            arm.append("expressions", exp.alias_(value, name.name))
                self._exported[key] = replace(names, conversions=_conversions(known))
        return self._exported[key]

    def _column(self, column: exp.Column) -> Money | None:
        if (meant := self.query.meaning(column)) is not column:
            return self.money(meant)
        owner = next(iter(self.query.owners(column)), None)
        money = owner and self._held_by(owner, column.name.casefold())
        if not (owner and money):
            return None
        money = money.map(lambda part: part.transform(_in_relation, owner))
        if owner.node.parent_select is column.parent_select and trees.is_read_per_group(column):
            return money.map(lambda part: exp.AnyValue(this=part.copy()))
        return money

    def _held_by(self, relation: Relation, name: str) -> Money | None:
        if relation.query:
            names = [each.casefold() for each in self.query.column_names(relation) or ()]
            return self.export(relation.query, names.index(name))
        return self._amounts.get(relation.table.id, {}).get(name) if relation.table else None

    def _scalar(self, query: Node) -> Money | None:
        if id(query) not in self._scalars:
            exported, source = self.export(query, 0), exp.Subquery(this=query.copy())
            for arm in arms(query):
                arm.set("expressions", arm.selects[:1])
            self._scalars[id(query)] = exported and exported.map(
                lambda part: (
                    exp.select(part.copy()).from_(exp.alias_(source, "_one", table=True)).subquery()
                )
            )
        return self._scalars[id(query)]

    def _sum_of_two(self, node: exp.Binary) -> Money | None:
        left, right = self.money(node.left), self.money(node.right)
        if not (left and right):
            return left or right
        first, second = unless_zero(node.left, left), unless_zero(node.right, right)
        if left.currency == right.currency:
            return _joined(left.currency, left, right)
        return _joined(exp.func("COALESCE", first, second), left, right)

    def _product(self, node: exp.Binary) -> Money | None:
        left, right = self.money(node.left), self.money(node.right)
        if right and not isinstance(node, exp.Mul):
            if right.per is None:
                return None  # A ratio.
            right = replace(right, currency=right.per, per=right.currency)
        if not (left and right):
            return None if self._is_own_rate(node.right if left else node.left) else left or right
        if left.per and right.per:
            return _chained(left, right)
        if right.per:
            return _priced(node, node.left, left, right)
        return _priced(node, node.right, right, left) if left.per else None

    def _choice(self, node: exp.Func) -> Money | None:
        branches = trees.branches(node)
        found = [(branch, money) for branch in branches if (money := self.money(branch))]
        if not found:
            return None
        monies = [money for _, money in found]
        if isinstance(node, (exp.Case, exp.If)) and _converts_by_hand(node, branches):
            return None
        # An amount's other branches are zero or NULL; a price's may be a factor of 1.
        if all(money == monies[0] for money in monies) and not (monies[0].per or monies[0].flaw):
            return monies[0]

        def chosen(part: Callable[[Money], Node]) -> Node:
            if isinstance(node, (exp.Case, exp.If)):
                copy = node.copy()
                by_branch = {id(branch): part(money) for branch, money in found}
                for old, new in zip(branches, trees.branches(copy), strict=True):
                    new.replace(by_branch.get(id(old), exp.null()).copy())
                return copy
            ifs = [exp.If(this=node.eq(branch), true=part(money).copy()) for branch, money in found]
            return exp.Case(ifs=ifs)

        is_flawed = any(money.flaw for money in monies)
        return replace(
            monies[0],
            currency=chosen(lambda money: money.currency),
            first_price=chosen(lambda money: money.first_price),
            last_price=chosen(lambda money: money.last_price),
            per=monies[0].per and chosen(lambda money: money.per or exp.null()),
            conversions=_conversions(monies),
            flaw=chosen(lambda money: money.flaw or exp.null()) if is_flawed else None,
        )

    def _aggregate(self, whole: Node) -> Money | None:
        call = trees.bare_call(whole)
        argument = trees.aggregated(call)
        money = None if isinstance(call, COUNTING) else self.money(argument)
        if not (argument and money):
            return None

        def over_same_rows(function: str, *arguments: Node) -> Node:
            return trees.recalled(whole, exp.func(function, *arguments, dialect="duckdb"))

        if isinstance(call, (exp.Min, exp.Max)):
            picker = f"ARG_{call.key}"
            return money.map(lambda part: over_same_rows(picker, part, argument))
        if isinstance(call, PICKING):
            return money.map(lambda part: trees.picking(whole, part))
        highest = over_same_rows("MAX", unless_zero(argument, money))
        return replace(
            money.map(lambda part: over_same_rows("MAX", part)),
            currency=exp.func("COALESCE", highest, over_same_rows("MAX", money.currency)),
            first_price=over_same_rows("MIN", money.first_price),
        )

    def _is_own_rate(self, factor: Node) -> bool:
        """Whether a factor from outside the ledger depends on the currency, as a sheet's may."""

        def relations(part: Node) -> set[int]:
            columns = part.find_all(exp.Column)
            return {id(owner.node) for column in columns for owner in self.query.owners(column)}

        select, read = factor.parent_select or factor, relations(factor)
        joins = [join for join in select.args.get("joins") or () if id(join.this) in read]
        return (
            _names_currency(factor)
            or any("currency" in map(str.casefold, self.query.shared_names(j)) for j in joins)
            or any(
                _names_currency(one) and not read.isdisjoint(relations(other))
                for equality in select.find_all(exp.EQ)
                for one, other in itertools.permutations((equality.left, equality.right))
            )
        )


def _in_relation(node: Node, relation: Relation) -> Node:
    return relation.column(node.name) if isinstance(node, exp.Column) else node


def unless_zero(amount: Node, money: Money) -> Node:
    """Zero and NULL add nothing, so their currency does not count."""
    return exp.Case(ifs=[exp.If(this=exp.paren(amount).neq(0), true=money.currency.copy())])


def _conversions(monies: Iterable[Money]) -> frozenset[tuple[str, str]]:
    return frozenset().union(*(money.conversions for money in monies))


def _worst(*flaws: Node | None) -> Node | None:
    known = [flaw for flaw in flaws if flaw]
    return exp.func("GREATEST", exp.null(), *known) if known else None


def _joined(currency: Node, left: Money, right: Money) -> Money:
    return replace(
        left,
        currency=currency,
        first_price=exp.func("LEAST", left.first_price, right.first_price),
        last_price=exp.func("GREATEST", left.last_price, right.last_price),
        conversions=_conversions((left, right)),
        flaw=_worst(left.flaw, right.flaw),
    )


def _chained(left: Money, right: Money) -> Money:
    """Multiply two prices, in either order: USD per share by EUR per USD is EUR per share."""
    assert left.per and right.per
    is_reversed = left.per.eq(right.currency)
    currency = exp.func("COALESCE", right.currency, left.currency)
    per = exp.func("COALESCE", left.per, right.per)
    product = _joined(exp.func("IF", is_reversed, left.currency, currency), left, right)
    return replace(product, per=exp.func("IF", is_reversed, right.per, per))


def _priced(node: exp.Binary, factor: Node, amount: Money, price: Money) -> Money:
    """Multiply an amount, which is the operand `factor` of `node`, by a price."""
    assert price.per
    flaws: dict[Flaw, Node] = {}
    # In a longer product, such as number * index_now / index_then, a later factor may set it right.
    if not trees.is_in_longer_product(node):
        flaws[Flaw.WRONG_PRICE] = unless_zero(node, amount).neq(price.per)
    if price.is_listed:
        is_lost = exp.and_(exp.paren(node).is_(exp.null()), exp.paren(factor).neq(0))
        flaws[Flaw.NO_PRICE] = is_lost
    ifs = [exp.If(this=when, true=exp.convert(flaw.value)) for flaw, when in flaws.items()]
    # Where an outer join found no price, the amount can only have stayed as it was.
    product = _joined(exp.func("COALESCE", price.currency, amount.currency), amount, price)
    return replace(product, flaw=_worst(product.flaw, exp.Case(ifs=ifs) if ifs else None))


def _names_currency(node: Node) -> bool:
    return any(c.name.casefold().startswith("currency") for c in node.find_all(exp.Column))


def _converts_by_hand(choice: Node, branches: Sequence[Node]) -> bool:
    """Whether it is like `CASE currency WHEN 'USD' THEN number * 0.9 ELSE number END`."""
    return _names_currency(choice) and any(
        isinstance(branch, exp.Mul | exp.Div)
        and any(side.is_number and abs(side.to_py()) != 1 for side in (branch.left, branch.right))
        for branch in (branch.unnest() for branch in branches)
    )
