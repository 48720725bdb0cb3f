"""Reads a small model's usual slips as what they most likely mean.

Unlike mending, this may change a query that would run, so a stronger model's SQL never comes here.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from leadline.agent.compact.joining import idle_joins
from leadline.agent.compact.names import LABELS, asked_stems, name_stems, stems_of, unexplained
from leadline.agent.mend.columns import is_lost, place_columns
from leadline.agent.mend.joins import join_along, shortest_paths
from leadline.agent.mend.literals import MayHold, compared_literals
from leadline.core.briefing import ShownTable
from leadline.core.kinds import ColumnKind
from leadline.core.matching import is_filler, singular, words
from leadline.core.tables import Table
from leadline.core.vocabulary import ASKING
from leadline.query import Origin, Relation, ResolvedQuery
from leadline.query.trees import output_aliases, own, quoted

_ENDS = {"begin", "beginning", "end", "ending", "start", "starting"}
_MORE, _LESS = "more|higher|greater|larger|above|over", "less|lower|fewer|smaller|below|under"
_INCLUDES = (
    rf"(?:\bat (?:least|most|or (?:{_MORE}|{_LESS}))|\bnot? (?:{_MORE}|{_LESS})(?: than)?"
    rf"|\bor equal to|\bup to|[<>]=) ?\W?N|N(?: \w+)? (?:or|and) (?:{_MORE}|{_LESS}|up)\b"
    r"(?! than| ?\W?\d)"
)


def guess(
    mended: ResolvedQuery,
    question: str,
    tables: Sequence[ShownTable],
    may_hold: MayHold = lambda table, column, text: False,
) -> list[str]:
    """Edit the tree of a SQLite query with the question's help, and say what was changed."""
    query = replace(mended, tables=tuple(shown.table for shown in tables))
    guesser, tree = _Guesser(question, tables, query), query.tree
    # A small model cannot repair its query, so a join that may be wrong beats an error.
    corrections = list(place_columns(query, may_inflate=True))
    corrections += guesser.move_values(tree, may_hold)
    corrections += guesser.open_patterns(tree)
    corrections += _include_bounds(question, tree)
    for select in query.selects():
        if all(relation.table for relation in query.relations(select)):
            corrections += guesser.settle_columns(select)
            corrections += guesser.count_children(select)
            corrections += guesser.align_keys(select)
            corrections += guesser.align_sets(select)
            corrections += _drop_idle_grouping(select)
    corrections += guesser.name_things(tree)
    corrections += _drop_idle_join(question, query)
    return corrections


class _Guesser:
    def __init__(self, question: str, tables: Sequence[ShownTable], query: ResolvedQuery) -> None:
        self._asked, self._tables = asked_stems(question), tables
        self.query = query

    def _reach(self, select: exp.Select, table: Table) -> Relation | None:
        """Find a table in the query, or join it by the best way there is."""
        relations = self.query.relations(select)
        if present := [relation for relation in relations if relation.table == table]:
            return present[0]
        paths = shortest_paths(self.query, [r.table for r in relations if r.table], table)
        return join_along(self.query, select, paths[0]) if paths else None

    def _distance(self, select: exp.Select, table: Table) -> float:
        inside = [relation.table for relation in self.query.relations(select) if relation.table]
        paths = shortest_paths(self.query, inside, table)
        return 0 if table in inside else len(paths[0]) if paths else float("inf")

    def _point(self, column: exp.Column, homes: Sequence[tuple[Table, str]]) -> Iterator[str]:
        """Make a column the nearest of these, and of equally near ones the first."""
        select = column.parent_select
        if select is None or not homes:
            return
        table, name = min(homes, key=lambda home: self._distance(select, home[0]))
        written = column.name
        if relation := self._reach(select, table):
            column.set("this", quoted(name))
            column.set("table", relation.qualifier())
            yield f"Took {written} to mean {table.name}.{name}."

    def move_values(self, tree: exp.Expr, may_hold: MayHold) -> Iterator[str]:
        """Test a value against the column that is known to hold it."""
        for column, literal in compared_literals(tree):
            homes = [
                (shown.table, each.column.name)
                for shown in self._tables
                for each in shown.columns
                if any(words(literal.name) == words(value) for value in each.matches)
            ]
            owners = self.query.owners(column)
            is_home = len(owners) == 1 and any(
                name.casefold() == column.name.casefold() for _, name in homes
            )
            if is_home or not homes or isinstance(literal.parent, exp.In):
                continue
            held = self.query.stored(column) if len(owners) == 1 else None
            is_meant = held and (
                self._is_called_for(held, homes, tree)
                or (
                    held[1].kind is ColumnKind.TEXT
                    and may_hold(held[0], held[1].name, literal.name)
                )
            )
            if not is_meant:
                yield from self._point(column, homes)

    def _is_called_for(
        self, held: Origin, homes: Sequence[tuple[Table, str]], tree: exp.Expr
    ) -> bool:
        """That no flight leaves from Oslo does not make it the destination."""
        examples = {
            (shown.table.id, each.column.name): set(each.examples)
            for shown in self._tables
            for each in shown.columns
        }
        table, name = held.table, held.column.name
        own = examples.get((table.id, name), set())
        if any(home == table and own & examples[home.id, other] for home, other in homes):
            return True
        said = name_stems(name) - name_stems(table.name)
        is_shown = any(each.output_name == name for each in tree.expressions)
        is_rivalled = any(name_stems(other) & self._asked for _, other in homes)
        is_named = bool(said) and said <= self._asked and not (is_shown or is_rivalled)
        return is_named and name not in table.key_columns

    def settle_columns(self, select: exp.Select) -> Iterator[str]:
        """Choose among several homes for a column, or find the one whose name shares its words."""
        for column in own(select, exp.Column):
            owners = self.query.owners(column)
            if len(owners) > 1 and column.name.casefold() not in output_aliases(select):
                yield from self._point(column, [(r.table, column.name) for r in owners if r.table])
            elif is_lost(column, self.query) and not column.find_ancestor(exp.Join):
                yield from self._point(column, self._likenesses(column.name, select))

    def _likenesses(self, name: str, select: exp.Select) -> list[tuple[Table, str]]:
        wanted = name_stems(name)
        scores = {}
        for table in self.query.tables:
            own = name_stems(table.name)
            for other in table.column_names:
                parts = name_stems(other)
                is_exact = parts == wanted
                if is_exact or (wanted & parts - own and wanted <= parts | own):
                    nearness = -self._distance(select, table)
                    scores[table, other] = (
                        nearness,
                        is_exact,
                        len(parts & self._asked) - len(parts),
                    )
        return [home for home, score in scores.items() if score == max(scores.values())]

    def count_children(self, select: exp.Select) -> Iterator[str]:
        """Rows counted for each of a table's own rows are those of a table that refers to it."""
        relations, group = self.query.relations(select), select.args.get("group")
        counts_rows = any(count.find(exp.Star) for count in select.find_all(exp.Count))
        if len(relations) != 1 or not group or not counts_rows or not (table := relations[0].table):
            return
        own = name_stems(table.name)
        labels = [*_labels(table), *(table.primary_key if len(table.primary_key) == 1 else ())]
        if not any(key.name.casefold() in map(str.casefold, labels) for key in group.expressions):
            return
        children = [
            other
            for other in self.query.tables
            if other != table and any(key.table == table.id for key in other.foreign_keys)
        ]
        stems = {child: name_stems(child.name) for child in children}
        named = [child for child in children if (stems[child] - own or stems[child]) & self._asked]
        if named and self._reach(select, named[0]):
            yield f"Joined {named[0].name} to count its rows."

    def align_keys(self, select: exp.Select) -> Iterator[str]:
        """In `x IN (SELECT key ...)`, x is the column that the key refers to."""
        test = select.parent.parent if select.parent else None
        relations = self.query.relations(select)
        if not isinstance(test, exp.In) or len(select.expressions) != 1 or not relations:
            return
        (item,), child = select.expressions, relations[0].table
        inner, outer = self.query.stored(item), self.query.stored(test.this)
        if not (inner and outer and child):
            return
        is_own = any(self.query.has(relation, item.name) for relation in relations)
        if is_own and (inner[0] != child or inner[1].name.casefold() == outer[1].name.casefold()):
            return
        keys = [key for key in child.foreign_keys if key.table == outer[0].id]
        keys = [key for key in keys if key.columns == (inner[1].name,)] or keys
        written = ((inner[1].name,), (outer[1].name,))
        if len(keys) == 1 and (keys[0].columns, keys[0].references) != written:
            test.this.set("this", quoted(keys[0].references[0]))
            item.replace(relations[0].column(keys[0].columns[0]))
            yield f"Compared {outer[0].name} with {child.name} by their key."

    def align_sets(self, select: exp.Select) -> Iterator[str]:
        """In `a pen's name EXCEPT an animal's name`, the second is that animal's pen's name."""
        sets = select.parent
        if not isinstance(sets, exp.Except | exp.Intersect) or select is not sets.right:
            return
        for kept, item in zip(sets.left.expressions, select.expressions, strict=False):
            left, right = self.query.stored(kept), self.query.stored(item)
            if (
                not left
                or not right
                or left[0] == right[0]
                or right[1].name in right[0].key_columns
            ):
                continue
            wanted = name_stems(left[1].name)
            if wanted < name_stems(right[1].name) and self._distance(select, left[0]) < 3:
                yield from self._point(item, [(left[0], left[1].name)])

    def name_things(self, tree: exp.Expr) -> Iterator[str]:
        """Asked for customers, a person wants their names and not their ids."""
        if self._asked & {"code", "id", "identifier", "number"}:
            return
        shown = {item.output_name.casefold() for item in tree.expressions}
        for item in list(tree.expressions):
            table, column = self.query.stored(item) or (None, None)
            if table and column and (column.name,) == table.primary_key and column.kind.is_number:
                for label in _labels(table)[:1]:
                    if label.casefold() not in shown:
                        item.replace(self.query.owners(item)[0].column(label))
                        yield f"Showed {table.name}.{label} in place of {column.name}."

    def open_patterns(self, tree: exp.Expr) -> Iterator[str]:
        """What is contained may stand anywhere."""
        if self._asked & {"contain", "containing", "substring"} and not self._asked & _ENDS:
            for like in tree.find_all(exp.Like):
                anywhere = f"%{like.expression.name.strip('%')}%"
                if like.expression.is_string and like.expression.name != anywhere:
                    like.set("expression", exp.Literal.string(anywhere))
                    yield f"Widened a pattern to '{anywhere}'."


def _labels(table: Table) -> list[str]:
    own = name_stems(table.name)
    kinds = {name: name_stems(name) - own for name in table.column_names}
    return [name for name, kind in kinds.items() if len(kind) == 1 and kind <= LABELS]


def _include_bounds(question: str, tree: exp.Expr) -> Iterator[str]:
    """Rows with exactly 20 are among those with "at least 20", or with "20 or less"."""
    question = re.sub(r"(?<=\d),(?=\d{3})", "", question.lower())
    for test in list(tree.find_all(exp.GT, exp.LT)):
        number = rf"(?<![\d.]){re.escape(test.right.name)}(?!\.?\d)"
        is_once = test.right.is_number and len(re.findall(number, question)) == 1
        # "Those who do not have at least two" are rightly those with fewer.
        is_denied = re.search(rf"\b(?:not|no|without)\b(?! (?:{_MORE}|{_LESS}))|n['’]t", question)
        if is_once and not is_denied and re.search(_INCLUDES.replace("N", number), question):
            kind = exp.GTE if isinstance(test, exp.GT) else exp.LTE
            test.replace(kind(this=test.left, expression=test.right))
            yield f"Included the bound {test.right.name}, as the question does."


def _drop_idle_join(question: str, query: ResolvedQuery) -> Iterator[str]:
    """Leave out a table that nothing asks for, if the rest accounts for the whole question."""
    select = query.tree
    if not isinstance(select, exp.Select) or len(relations := query.relations(select)) != 2:
        return
    for idle in list(idle_joins(question, query, select))[:1]:
        (kept,) = (each for each in relations if each != idle)
        names = [node.name for node in select.find_all(exp.Column, exp.Literal)]
        said = {singular(w) for w in words(question) if not (is_filler(w) or w in ASKING)}
        is_named = name_stems(kept.title) <= stems_of(question)
        if is_named and not unexplained(said, [kept.title, *names]):
            select.set("joins", None)
            select.args["from_"].set("this", kept.node)
            yield f"Left out {idle.title}, which the question does not call for."


def _drop_idle_grouping(select: exp.Select) -> Iterator[str]:
    """Grouping that computes nothing would sort each group by an arbitrary row."""
    group, order = select.args.get("group"), select.args.get("order")
    if not group or not order or not select.args.get("limit") or select.find(exp.AggFunc):
        return
    if any(
        isinstance(key.this, exp.Column) and key.this not in group.expressions
        for key in order.expressions
    ):
        group.pop()
        yield "Dropped a grouping that computed nothing."
