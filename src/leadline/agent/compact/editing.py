"""Applies a small model's edit to the last query's tree, so that the model copies none of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from leadline.agent.compact.conditions import gives_way, tests_a_part
from leadline.agent.compact.edits import Edit, cannot
from leadline.agent.follow_up import Cues
from leadline.agent.mend import Mended, to_dialect
from leadline.agent.mend.joins import join_along, shortest_paths
from leadline.core.tables import Table
from leadline.core.wording import listed
from leadline.query import Relation, ResolvedQuery
from leadline.query.phrases import plain
from leadline.query.trees import aggregates, clause, conjuncts, own, parse_query, quoted

_SHAPING = ("group", "having", "qualify", "order", "limit", "offset", "distinct")
_ROWS = "those"


@dataclass(frozen=True, slots=True)
class Edited:
    query: ResolvedQuery
    account: str
    """How the follow-up was read."""
    doubts: tuple[str, ...]
    """Why the edit may not say what was meant, each as the end of `The query ...`."""
    retests: bool
    """Whether it tests a column that the last query's filter still tests."""


def can_edit(last: ResolvedQuery) -> bool:
    relations = last.relations(last.tree) if isinstance(last.tree, exp.Select) else []
    return any(relation.table for relation in relations)


def edited(last: ResolvedQuery, edit: Edit, change: ResolvedQuery, cues: Cues) -> Edited:
    """`change` is in SQLite. Raises InvalidQuery if it cannot be made to the last query."""
    if not (isinstance(change.tree, exp.Select) and isinstance(last.tree, exp.Select)):
        raise cannot("it is no single SELECT")
    editor = _Editor(last, change, cues)
    is_figure = bool(aggregates(last.tree)) and not last.group_keys(last.tree)
    is_listing = not aggregates(last.tree) and not last.group_keys(last.tree)
    outputs = [item for item in change.tree.expressions if not item.is_star]
    computes = any(map(aggregates, outputs))
    # A figure of a listing, or a listing of a figure, has nothing of its shape to keep.
    is_other_shape = (is_listing and computes) or (is_figure and outputs and not computes)
    if edit.keeps_shape and (change.tree.args.get("group") or not is_other_shape):
        account = editor.change_clauses(adds_keys=edit.adds_keys)
    else:
        account = editor.ask_of_rows(exchanges=edit.keeps_shape and not cues.narrows)
    return Edited(editor.query, account, tuple(editor.doubts), editor.retests)


class _Editor:
    def __init__(self, last: ResolvedQuery, change: ResolvedQuery, cues: Cues) -> None:
        tables = {table.id: table for table in (*last.tables, *change.tables)}
        self.query = replace(last.copy(), tables=tuple(tables.values()))
        self._change, self._asked = change, change.tree.args
        select = self.query.tree
        assert isinstance(select, exp.Select)
        self._select = select
        self._cues, self.retests = cues, False
        self.doubts: list[str] = []
        # Positions and aliases would point elsewhere once the outputs change.
        if keys := self.query.group_keys(select):
            select.set("group", exp.Group(expressions=[key.copy() for key in keys]))
        for part in filter(None, map(select.args.get, ("where", "having", "qualify", "order"))):
            for node in own(part, exp.Column, exp.Literal):
                self._spell_out(node)

    def _spell_out(self, node: exp.Expr) -> None:
        meant = self.query.meaning(node)
        if node.is_int and isinstance(node.parent, exp.Ordered):
            outputs = self.query.outputs(self._select) or []
            if not 0 < int(node.name) <= len(outputs):
                raise cannot("the column that it is sorted by is unknown")
            meant = outputs[int(node.name) - 1].value()
        if meant is not node:
            is_operand = isinstance(meant, exp.Binary) and not isinstance(node.parent, exp.Ordered)
            node.replace(exp.paren(meant) if is_operand else meant.copy())

    def change_clauses(self, *, adds_keys: bool) -> str:
        select, asked = self._select, self._asked
        is_listing = not (aggregates(select) or select.args.get("group"))
        if asked.get("group") and is_listing:
            self._doubt("counts rows, not what the last answer lists", select.args.get("distinct"))
        if asked.get("group") and (is_listing or adds_keys) and self._chooses():
            self._keep_to_chosen()
        elif asked.get("order") and self._cues.keeps_rows and self._asks_for_no_more():
            self._keep_to_chosen()  # Sorted afresh, a top three would be three other rows.
        elif any(map(asked.get, ("where", "group", "order"))):
            self._doubt("leaves a subquery of the last query as it was", self._rereads())
        self._join_all()
        before = len(conjuncts(select.args.get("where")))
        kept, new = self._filter(exchanges=True, narrows=self._cues.narrows)
        which = "a further" if len(kept) == before else "another"
        changes = [f"{which} filter on {_names(new)}"] * bool(new)
        keys, outputs = self._keys(), self._outputs()
        others = [item for item in outputs if item.unalias() not in keys]
        if keys:
            self._regroup(keys, [item for item in outputs if item not in others], adds_keys)
            changes.append(f"a grouping by {_names(keys)}")
        if others:
            self._show(others)
            changes.append("other columns")
            if asked.get("distinct"):
                select.set("distinct", exp.Distinct())
        if having := self._having():
            kept = self._kept(conjuncts(select.args.get("having")), having, self._cues.narrows)
            select.having(*kept, *having, append=False, copy=False)
            changes.append("a test of each group")
        if order := self._order():
            self._sort(order)
            changes.append("another order")
        if asked.get("limit"):
            self._take("limit", "offset")
            changes.append("another number of rows")
        if not changes:
            raise cannot("it changes nothing")
        return f"Read as the last query, with {listed(changes)}."

    def ask_of_rows(self, *, exchanges: bool) -> str:
        select, asked = self._select, self._asked
        figures, group = aggregates(select), select.args.get("group")
        counts = [item.unalias().sql() for item in asked["expressions"]] == ["COUNT(*)"]
        # With a join and no filter, it counts what the join brings.
        counts = counts and not asked.get("group") and (asked.get("where") or self._adds_nothing())
        is_set = select.args.get("distinct") or (group and not figures)
        if counts and (self._chooses() or is_set) and not asked.get("where"):
            return self._count_answer()
        if counts and (is_set or group) and self._chooses():
            self._doubt("may count other things than those that the last answer lists", True)
            self._keep_to_chosen()
            is_set = True
        if counts and is_set:
            self._join_all()
            self._filter(exchanges=exchanges, narrows=False)
            return self._count_answer()
        self._doubt_rows(counts=bool(counts))
        counted = [each.copy() for each in figures if isinstance(each, exp.Count)]
        if self._chooses():
            self._keep_to_chosen()
        for shaping in _SHAPING:
            select.set(shaping, None)
        self._join_all()
        first, *joined = self.query.relations(select)
        star = exp.Column(this=exp.Star(), table=first.qualifier()) if joined else exp.Star()
        stars = [star] * self._has_star()
        # After "how many were cancelled?", "how many were returned?" asks for no cancelled row.
        kept, _ = self._filter(
            exchanges=exchanges or not self._cues.keeps_rows, narrows=not exchanges
        )
        select.set("expressions", [*stars, *self._outputs()])
        # After a count of distinct customers, "those" are customers, and not their orders.
        is_count = not exchanges and len(figures) == len(counted) == 1
        things = next(filter(None, (each.find(exp.Distinct) for each in counted)), None)
        lists_things = is_count and things and select.expressions == stars
        if counts and is_count:
            select.expressions[0].unalias().replace(counted[0])
        elif things and lists_things:
            select.set("expressions", things.expressions)
        else:
            repeats = things or (is_set and joined)
            self._doubt("is not about the distinct values of the last answer", repeats)
        select.set("group", exp.Group(expressions=keys) if (keys := self._keys()) else None)
        select.set("having", exp.Having(this=exp.and_(*h)) if (h := self._having()) else None)
        select.set("order", self._order())
        self._take("limit", "offset", "distinct")
        if lists_things:
            select.set("distinct", exp.Distinct())
        keeping = f", keeping its filter on {_names(kept)}" if kept else ""
        return f"Read as a question about the rows behind the last answer{keeping}."

    def _count_answer(self) -> str:
        count = exp.alias_(exp.Count(this=exp.Star()), quoted("count"))
        self.query = replace(self.query, tree=exp.select(count).from_(self._select.subquery(_ROWS)))
        return "Read as counting the rows of the last answer."

    def _doubt(self, text: str, is_due: object) -> None:
        self.doubts += [text] * bool(is_due)

    def _doubt_rows(self, *, counts: bool) -> None:
        """Find the ways in which the rows behind the last answer are not those that it is about."""
        select, asked = self._select, self._asked
        figures, group = aggregates(select), select.args.get("group")
        self._doubt(
            "drops a condition inside the last figure",
            any(
                each.find(exp.Predicate) or isinstance(each.parent, exp.Filter) for each in figures
            ),
        )
        self._doubt(
            "may count other things than those that the last answer lists",
            counts and group and select.args.get("joins"),
        )
        is_extreme = figures and all(isinstance(each, exp.Min | exp.Max) for each in figures)
        lists_all = not (aggregates(self._change.tree) or asked.get("limit"))
        self._doubt("lists every row, not the last answer's own", is_extreme and lists_all)

    def _chooses(self) -> bool:
        return any(map(self._select.args.get, ("having", "qualify", "limit", "offset")))

    def _asks_for_no_more(self) -> bool:
        """Whether it is a top N, and the change asks for fewer rows or names no number."""
        old, new = (each.args.get("limit") for each in (self._select, self._change.tree))
        counts = [each.text("expression") if each else "0" for each in (new, old)]
        return all(map(str.isdecimal, counts)) and int(counts[0]) < int(counts[1])

    def _rereads(self) -> bool:
        """Whether it reads one of its tables again in a subquery, as a share of a total does."""
        tables = [each.table for each in self.query.relations(self._select) if each.table]
        return any(self.query.tables_read().count(table) > tables.count(table) for table in tables)

    def _take(self, *clauses: str) -> None:
        for name in clauses:
            self._select.set(name, self._asked.get(name) and self._asked[name].copy())

    def _keep_to_chosen(self) -> None:
        """Turn a ranking, or a test of groups, into a choice of rows."""
        select, chosen = self._select, self._select.copy()
        keys, (first, *joined) = self.query.group_keys(select), self.query.relations(select)
        chosen.set("with_", None)
        if len(keys) == 1:
            chosen.set("expressions", [exp.alias_(keys[0].copy(), "chosen")])
            # MySQL takes no LIMIT directly inside IN.
            among = exp.select("chosen").from_(chosen.subquery(_ROWS))
            test: exp.Expr = keys[0].copy().isin(query=among)
            origin = self.query.origin(keys[0])
            if not (origin and origin.column.name in origin.table.primary_key):
                # IN never matches NULL, which may be one of the chosen groups.
                blank = exp.Exists(this=among.where("chosen IS NULL"))
                test = exp.or_(test, exp.and_(keys[0].is_(exp.null()), blank))
            select.where(test, copy=False)
        elif keys or joined or select.args.get("distinct"):
            raise cannot("its rows are not those of one table")
        else:
            chosen.set("expressions", [exp.Star()])
            select.set("where", None)
            first.node.replace(chosen.subquery(exp.TableAlias(this=first.qualifier())))
        for name in ("having", "qualify", "order", "limit", "offset"):
            select.set(name, None)

    def _filter(self, *, exchanges: bool, narrows: bool) -> tuple[list[exp.Expr], list[exp.Expr]]:
        """Add the change's filters. Return those of the last query that stay, and the new."""
        new = [self._carried(test, is_test=True) for test in conjuncts(self._asked.get("where"))]
        kept = conjuncts(self._select.args.get("where"))
        if exchanges:
            names = {column.name.casefold() for test in new for column in own(test, exp.Column)}
            self._doubt("keeps an earlier test of the same column", names & self._tested_apart())
            kept = self._kept(kept, new, narrows)
        self.retests = any(self._subject(a) == self._subject(b) for a in kept for b in new)
        self._select.set("where", exp.Where(this=exp.and_(*kept, *new)) if kept or new else None)
        return kept, new

    def _kept(self, old: list[exp.Expr], new: list[exp.Expr], narrows: bool) -> list[exp.Expr]:
        kept = []
        for test in old:
            rivals = [each for each in new if self._subject(each) == self._subject(test)]
            if not (rivals and self._cues.replaces) and not gives_way(
                test, rivals, narrows=narrows
            ):
                kept.append(test)
            elif self._cues.adds or any(tests_a_part(r) != tests_a_part(test) for r in rivals):
                self._doubt(f"drops another test of {_names([test])}", True)
        return kept

    def _subject(self, test: exp.Expr) -> set[tuple[str, str]]:
        """Tell what a test is about: its aggregates, and its columns with their tables."""
        relations = self.query.relations(self._select)
        subject = {("", call.key) for call in aggregates(test)}
        for column in own(test, exp.Column):
            homes = (each.name for each in relations if self.query.has(each, column.name))
            subject.add(((column.table or next(homes, "")).casefold(), column.name.casefold()))
        return subject

    def _tested_apart(self) -> set[str]:
        """Name the columns that are compared with a value anywhere but in the main WHERE."""
        where = self._select.args.get("where")
        return {
            column.name.casefold()
            for test in self._select.find_all(exp.Predicate)
            if clause(test) is not where and own(test, exp.Literal)
            for column in own(test, exp.Column)
        }

    def _regroup(self, keys: list[exp.Expr], shown: list[exp.Expr], adds: bool) -> None:
        select, old = self._select, self.query.group_keys(self._select)
        figures = [item for item in select.expressions if aggregates(item)]
        labels = (
            [item for item in select.expressions if item not in figures] if adds and old else []
        )
        if not figures:
            figures = [exp.alias_(exp.Count(this=exp.Star()), "count")]
            select.set("limit", None)
        keys = [*(key for key in old if adds and key not in keys), *keys]
        order = select.args.get("order")
        if not (order and all(map(aggregates, order.expressions))):
            select.order_by(*(key.copy() for key in keys), append=False, copy=False)
        select.set("expressions", [*labels, *shown, *figures])
        select.set("group", exp.Group(expressions=keys))
        select.set("distinct", None)

    def _show(self, outputs: list[exp.Expr]) -> None:
        select, old = self._select, self._select.expressions
        figures = [item for item in old if aggregates(item)]
        is_grouped = bool(figures or select.args.get("group"))
        if is_grouped and not all(map(aggregates, outputs)):
            raise cannot("a column that it shows is not one of the groups")
        if self._has_star():
            select.set("expressions", [*old, *(item for item in outputs if item not in old)])
            return
        labels = [item for item in old if item not in figures] if is_grouped else []
        select.set("expressions", [*labels, *outputs])
        for key in order.expressions if (order := select.args.get("order")) else ():
            if aggregates(key):
                key.set("this", outputs[0].unalias().copy())

    def _sort(self, order: exp.Order) -> None:
        """A ranking that showed what it was ranked by goes on to do so."""
        select, new = self._select, order.expressions[0].this
        if aggregates(select) or select.args.get("group"):
            for key in order.expressions:
                key.set("this", self._of_group(key.this))
        before = select.args.get("order")
        shown = [item.unalias().name for item in select.expressions]
        was_shown = before and not aggregates(select) and before.expressions[0].this.name in shown
        if was_shown and isinstance(new, exp.Column) and new.name not in shown:
            select.append("expressions", new.copy())
        select.set("order", order)

    def _of_group(self, key: exp.Expr) -> exp.Expr:
        """Sorted by `total`, groups go by their sum of it. SQLite would take any row's."""
        groups, subject = self.query.group_keys(self._select), self._subject(key)
        if not groups:
            raise cannot("it gives a single figure")
        if aggregates(key) or any(subject == self._subject(each) for each in groups):
            return key
        shown: list[exp.Expr] = [item.unalias() for item in self._select.expressions]
        ranked: list[exp.Expr] = [each.this for each in own(self._select, exp.Ordered)]
        for each in (*shown, *ranked):
            if subject <= self._subject(each):
                return each.copy()
        raise cannot("a column that it sorts by is not one of the groups")

    def _has_star(self) -> bool:
        return any(item.is_star for item in self._asked["expressions"])

    def _outputs(self) -> list[exp.Expr]:
        return [
            exp.alias_(carried, quoted(item.alias)) if item.alias else carried
            for item in self._asked["expressions"]
            if not item.is_star and (carried := self._carried(item.unalias()))
        ]

    def _keys(self) -> list[exp.Expr]:
        assert isinstance(self._change.tree, exp.Select)
        return [self._carried(key) for key in self._change.group_keys(self._change.tree)]

    def _having(self) -> list[exp.Expr]:
        return [self._carried(test, is_test=True) for test in conjuncts(self._asked.get("having"))]

    def _order(self) -> exp.Order | None:
        if not (order := self._asked.get("order")):
            return None
        result: exp.Order = order.copy()
        for key, written in zip(result.expressions, order.expressions, strict=True):
            key.set("this", self._carried(self._change.meaning(written.this)))
            key.set("nulls_first", False)  # An empty cell is not the lowest.
        return result

    def _carried(self, part: exp.Expr, *, is_test: bool = False) -> exp.Expr:
        """Put a part of the change in the last query's dialect, over that query's own tables."""
        alone = exp.select("*" if is_test else part.copy())
        for name in ("from_", "joins"):
            alone.set(name, self._change.tree.copy().args.get(name))
        alone = alone.where(part.copy()) if is_test else alone
        sqlite = replace(self._change, tree=alone)
        sql = to_dialect(Mended(sqlite.sql(), sqlite), self.query.dialect)
        if (tree := parse_query(sql, self.query.dialect)) is None:
            raise cannot("the source's SQL cannot say it")
        query = replace(self.query, tree=tree)
        holder = tree.args["where"] if is_test else tree.expressions[0]
        for column in own(holder, exp.Column):
            origin = query.stored(column)
            rebound = self._column(column.name, origin.table if origin else None)
            column.set("this", rebound.this)
            column.set("table", rebound.args.get("table"))
        carried: exp.Expr = holder.this if is_test else holder.unalias()
        return carried.copy()

    def _column(self, name: str, table: Table | None) -> exp.Column:
        relations = self.query.relations(self._select)
        having = [each for each in relations if self.query.has(each, name)]
        homes = [each for each in having if not (table and each.table) or each.table.id == table.id]
        if not homes:
            raise cannot(f"it has no column {name}")
        homes = [each for each in homes if each.table] or homes
        self._doubt(f"may take {plain(name)} from the wrong one of its tables", len(homes) > 1)
        self._doubt(f"takes a computed {plain(name)}", self._is_computed(homes[0], name))
        column = homes[0].column(name)
        return column if len(relations) > 1 else exp.Column(this=column.this)

    def _is_computed(self, relation: Relation, name: str) -> bool:
        parts = self.query.definitions(relation, name)
        return any(isinstance(part, exp.Expr) and not self.query.origin(part) for part in parts)

    def _adds_nothing(self) -> bool:
        return all(self._reads(each.table) for each in self._change.relations(self._change.tree))

    def _reads(self, table: Table | None) -> bool:
        """A table that only a test looks into supplies no columns."""
        relations = self.query.relations(self._select)
        stored = [each.table for each in relations if each.table]
        is_derived = len(stored) < len(relations)
        ids = {each.id for each in (self.query.tables_read() if is_derived else stored)}
        return bool(table and table.id in ids)

    def _join_all(self) -> None:
        """With every join in place first, a column is qualified only where it may need to be."""
        for table in (each.table for each in self._change.relations(self._change.tree)):
            if self._reads(table):
                continue
            inside = [each.table for each in self.query.relations(self._select) if each.table]
            if not (table and (paths := shortest_paths(self.query, inside, table))):
                raise cannot("no key links it to another table that is needed")
            shown = (c for item in self._asked["expressions"] for c in own(item, exp.Column))
            origins = filter(None, map(self._change.stored, shown))
            is_about_it = any(each.table.id == table.id for each in origins)
            is_filter = self._asked.get("where") or self._cues.counts_rows
            counts = (each for each in aggregates(self._select) if each.find(exp.Star))
            regroups = self._asked.get("group") and self._has_star() and next(counts, None)
            is_counted = regroups or (is_filter and not is_about_it)
            fans_out = any(step.fans_out for step in paths[0])
            self._doubt(f"repeats a row for each of its {table.name}", fans_out and is_counted)
            join_along(self.query, self._select, paths[0])


def _names(parts: Sequence[exp.Expr]) -> str:
    names = (plain(column.name) for part in parts for column in own(part, exp.Column))
    return listed(dict.fromkeys(names))
