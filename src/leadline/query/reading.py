"""Says what a query does in plain words, for people who cannot read SQL."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from leadline.core.wording import listed
from leadline.query.phrases import Phraser, plain
from leadline.query.resolved import Origin, Relation, ResolvedQuery
from leadline.query.trees import aggregates, conjuncts

_MOST_OUTPUTS = 8
_SET_OPERATIONS = {
    exp.Union: "together with",
    exp.Except: "except what is also in",
    exp.Intersect: "only where it is also in",
}
_KEPT = {
    "LEFT": "keeping rows that have no match",
    "RIGHT": "keeping its rows that have no match",
    "FULL": "keeping rows of both that have no match",
}


def reading(query: ResolvedQuery, *, named: str = "") -> str:
    """Read a query back, and then each of its CTEs. With `named`, as what that name stands for."""
    reader = _Reader(query)
    main = reader.describe(query.tree, with_names=bool(named))
    parts = [
        _defined(named, main)
        if named
        else re.sub(r"\w", lambda c: c[0].upper(), f"{main}.", count=1)
    ]
    for cte in query.tree.find_all(exp.CTE, bfs=False):
        parts.append(_defined(plain(cte.alias), reader.describe(cte.this, with_names=True)))
    return " ".join(parts)


def _defined(name: str, meaning: str) -> str:
    return f"Here “{name}” is {meaning}."


class _Reader(Phraser):
    def describe(self, query: exp.Expr, *, with_names: bool = False) -> str:
        """Word a query as one noun phrase. `with_names` gives what its outputs are called."""
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            left, right = (self.describe(side) for side in (query.left, query.right))
            parts = [f"({left})", f"{_SET_OPERATIONS[type(query)]} ({right})"]
            parts += ["without repeats"] * bool(query.args.get("distinct"))
        elif isinstance(query, exp.Select):
            parts = list(self._select(query, with_names))
        else:
            return "some given values" if isinstance(query, exp.Values) else self.say(query)
        return ", ".join([*parts, *self._ranking(query)])

    def _select(self, select: exp.Select, with_names: bool) -> Iterator[str]:
        keys = self.query.group_keys(select)
        shown = [item for item in select.expressions if not any(self._is(item, k) for k in keys)]
        outputs = [self._output(item, with_names) for item in shown]
        if len(outputs) > _MOST_OUTPUTS:
            outputs[_MOST_OUTPUTS - 1 :] = [f"{len(outputs) - _MOST_OUTPUTS + 1} more columns"]
        phrase = listed(outputs)
        distinct = select.args.get("distinct")
        if distinct and not distinct.args.get("on"):
            phrase = f"each different {phrase}"
        if keys:
            items = (next((i for i in select.expressions if self._is(i, k)), k) for k in keys)
            each = listed(self._output(item, with_names) for item in items)
            phrase = f"{phrase} for each {each}" if outputs else f"each {each}"
            phrase = phrase.replace("each the ", "each ")
        relations = self.query.relations(select)
        link = "in" if keys or aggregates(select) else "from"
        if isinstance(select.parent, exp.Exists) and not keys:
            phrase, link = "row", "in"
        yield f"{phrase} {link} {self._relation(relations[0])}" if relations else phrase
        yield from map(self._joined, relations[1:])
        group = select.args.get("group")
        if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            yield "with subtotals"
        for clause, words in (
            ("where", "where"),
            ("having", "keeping only the groups where"),
            ("qualify", "keeping only the rows where"),
        ):
            if condition := select.args.get(clause):
                yield f"{words} {self.say(condition.this)}"
        if distinct and (on := distinct.args.get("on")):
            yield f"keeping only the first row for each {self.say(on)}"

    def _is(self, item: exp.Expr, key: exp.Expr) -> bool:
        value = item.unalias()
        if isinstance(value, exp.Column) and isinstance(key, exp.Column):
            same_table = not (value.table and key.table) or value.table == key.table
            return same_table and value.name.casefold() == key.name.casefold()
        return value == key

    def _output(self, item: exp.Expr, with_names: bool) -> str:
        said, name = self.say(item.unalias()), plain(item.alias)
        return f"{said} (called {name})" if with_names and name and name != said else said

    def _relation(self, relation: Relation) -> str:
        node = relation.node
        if node.args.get("pivots") or node.args.get("joins") or node.args.get("sample"):
            return self.verbatim(node)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            name = plain(node.name) if relation.table else f"“{plain(node.name)}”"
            return f"{name} (as {plain(relation.name)})" if self.is_repeated(relation) else name
        if isinstance(node, exp.Subquery | exp.Values):
            return f"({self.describe(node, with_names=True)})"
        return self.say(node.this if isinstance(node, exp.Table) else node)

    def _joined(self, relation: Relation) -> str:
        name, join = self._relation(relation), relation.join
        if join is None:
            return f"expanded by {name}"
        tests = [plain(shared) for shared in self.query.shared_names(join)]
        tests += [self._match(test) for test in conjuncts(join.args.get("on"))]
        on = f" on {' and '.join(tests)}" if tests else ""
        if join.kind in ("SEMI", "ANTI"):
            return f"only rows with {'no' if join.kind == 'ANTI' else 'a'} match in {name}{on}"
        if not tests:
            return f"paired with every row of {name}"
        nearest = " by the nearest value" if join.method == "ASOF" else ""
        kept = f" ({_KEPT[join.side]})" if join.side else ""
        return f"joined to {name}{on}{nearest}{kept}"

    def _match(self, test: exp.Expr) -> str:
        """A join along a key, or on one name, is told by that column alone."""
        sides = (test.left, test.right) if isinstance(test, exp.EQ) else ()
        if not sides or not all(isinstance(side, exp.Column) for side in sides):
            return f"({self.say(test)})" if isinstance(test, exp.Or) else self.say(test)
        for near, far in (sides, sides[::-1]):
            own, other = self.query.origin(near), self.query.origin(far)
            if near.name.casefold() == far.name.casefold() or (
                own and other and _refers(own, other)
            ):
                return plain(near.name)
        return f"{self.say(sides[0])} = {self.say(sides[1])}"

    def _ranking(self, query: exp.Expr) -> Iterator[str]:
        if order := query.args.get("order"):
            yield f"sorted by {self.say(order)}"
        if offset := query.args.get("offset"):
            yield f"skipping the first {self.say(offset.expression)}"
        if limit := query.args.get("limit"):
            size = limit.args.get("count") or limit.expression
            options = limit.args.get("limit_options")
            flags: Sequence[tuple[str, str]] = (("percent", "%"), ("with_ties", " and its ties"))
            extra = "".join(words for flag, words in flags if options and options.args.get(flag))
            count = self.say(size) if size else "1"
            yield (
                "only the first"
                + ("" if count == "1" and "%" not in extra else f" {count}")
                + extra
            )


def _refers(own: Origin, other: Origin) -> bool:
    return any(
        key.table == other.table.id
        and (own.column.name, other.column.name) in zip(key.columns, key.references, strict=False)
        for key in own.table.foreign_keys
    )
