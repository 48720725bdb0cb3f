"""Resolves each reference to a column."""

import re
from collections.abc import Sequence
from copy import copy

from sqlglot import exp

from leadline.core.errors import InvalidQuery, Refused
from leadline.dialects import Dialect, ascii_lower
from leadline.guard.messages import nearest, place, try_one_of
from leadline.guard.quoted_text import is_text
from leadline.guard.scope import BoundRelation, Field, Scope, permitted_names
from leadline.guard.trees import quoted, swap
from leadline.guard.wildcards import is_wildcard


def denied_column(name: str, node: exp.Expr) -> Refused:
    return Refused(
        f"The policy denies access to the column {name}{place(node)}.",
        rule="denied-column",
        remedy="Leave it out, or ask for a role that may read it.",
    )


def covers_denied(what: str, node: exp.Expr) -> Refused:
    return Refused(
        f"{what} would read a column that the policy denies{place(node)}.",
        rule="denied-column",
        remedy="Name the columns that you need.",
    )


class ColumnResolver:
    """Resolves the columns of one statement, and keeps its first mistake.

    A query runs over tables that lack their denied columns, whatever is decided here. A view runs
    as its owner wrote it, so `in_view` takes every doubt against it.
    """

    def __init__(self, engine: Dialect, text: str, *, in_view: bool) -> None:
        self.engine = engine
        self.in_view = in_view
        self.mistake: InvalidQuery | None = None
        self._text = text
        # A full-text search names its table, and the hidden column `rank`, as columns.
        self._searches_text = bool(re.search(r"(?i)\bmatch\b", text))
        self._maybe_text: list[tuple[exp.Column, Scope]] = []

    def note(self, mistake: InvalidQuery) -> None:
        self.mistake = self.mistake or mistake

    def declared(self, name: exp.Expr) -> str:
        return self.engine.stored_name(name.name, quoted=bool(name.args.get("quoted")))

    def resolve(self, node: exp.Column, scope: Scope) -> Field | None:
        """Return the field that a reference names; None for a row, a part or an unknown name."""
        if self.in_view:
            self._refuse_any_hidden(node, scope)
        if self.engine.scoping.dotted_columns and (group := self._join_dotted(node, scope)):
            return group
        parts = node.parts
        if self.engine.scoping.rows_before_columns and len(parts) == 1:
            for relation in self.relations_named(parts, scope):
                if self.in_view or not relation.paths:
                    self.read_whole(relation, node)
        for split in range(len(parts) - 1, 0, -1):
            if split < len(parts) - 1 and not self.engine.scoping.nested_values:
                break
            relations = self.relations_named(parts[:split], scope)
            if relations and not self._is_struct_path(node, relations, split):
                return self._qualified(node, relations, split)
        if len(parts) == 1 or self.engine.scoping.nested_values:
            found = self._bare(node, scope)
            if found:
                return found if len(parts) == 1 else None
        if len(parts) > 1:
            self.note(self.unknown_qualifier(node, scope))
        elif self.engine.scoping.quoted_text and self._double_quoted(node):
            self._maybe_text.append((node, copy(scope)))  # Before it is itself a field.
        elif not self.mistake:
            self.note(self._unknown(node, scope))
        return None

    def settle_quoted_text(self) -> None:
        """Turn SQLite's double-quoted non-columns into strings, or report them as typos."""
        unresolved = {id(node) for node, _ in self._maybe_text}
        strings = []
        for node, scope in self._maybe_text:
            if is_text(node, scope.permitted_names(), unresolved):
                strings.append(node)
            else:
                self.note(self._unknown(node, scope, " Text goes in single quotes."))
                return
        for node in strings:
            text = exp.Literal.string(node.name)
            text.meta.update(node.meta)
            swap(node, text)

    def relations_named(self, qualifier: Sequence[exp.Expr], scope: Scope) -> list[BoundRelation]:
        """Return the relations that a qualifier may mean, the innermost first."""
        names = [self.declared(part) for part in qualifier]
        found = []
        for level in scope.outward():
            alike = [relation for relation in level.relations if relation.answers_to(names)]
            found += sorted(alike, key=lambda relation: relation.name != names[-1])
        key = self.engine.name_key
        return sorted(found, key=lambda each: key(names[-1]) not in map(key, each.names))

    def read_whole(self, relation: BoundRelation, node: exp.Expr) -> None:
        """Record that a relation's columns are read without being named."""
        if relation.use:
            relation.use.whole = True
        if self.in_view and relation.shape.hidden:
            raise covers_denied("The whole row", node)

    def requalify(self, node: exp.Column, relation: BoundRelation, split: int) -> None:
        """Make a reference go by its relation's one name, which an alias will give it."""
        parts = [quoted(relation.name), *node.parts[split:]]
        for key in ("this", "table", "db", "catalog"):
            node.set(key, parts.pop() if parts else None)

    def unknown_qualifier(self, node: exp.Column, scope: Scope) -> InvalidQuery:
        qualifier = ".".join(part.name for part in node.parts[:-1])
        known = (relation.name for relation in scope.all_relations() if relation.name)
        return InvalidQuery(
            f"No table in this part of the query is called {qualifier!r}{place(node)}.",
            rule="unknown-table",
            remedy=f"{try_one_of(nearest(qualifier, known))} Or join that table.".strip(),
        )

    def _is_struct_path(self, node: exp.Column, relations: list[BoundRelation], split: int) -> bool:
        """Say whether `a.b` is a field of the column `a`, though its table is called `a` too."""
        owner, member = node.parts[0].name, node.parts[split].name
        shape = relations[0].shape
        is_column = split == 1 and shape.find(owner) and not shape.find(member)
        return self.engine.scoping.nested_values and bool(is_column)

    def _qualified(
        self, node: exp.Column, relations: list[BoundRelation], split: int
    ) -> Field | None:
        name = node.parts[split]
        for relation in relations:
            found = relation.shape.find(self.declared(name)) or self._implicit(name, [relation])
            if found:
                self.spell(name, found)
                whole_value = split == len(node.parts) - 1
                self.requalify(node, relation, split)
                return found if whole_value else None
        columns = permitted_names([relations[0].shape])
        self.note(
            InvalidQuery(
                f"{node.parts[split - 1].name} has no column {name.name!r}{place(node)}.",
                rule="unknown-column",
                remedy=try_one_of(nearest(name.name, columns)) or "Give its columns names.",
            )
        )
        return None

    def _bare(self, node: exp.Column, scope: Scope) -> Field | None:
        name = node.parts[0]
        wanted = self.declared(name)
        sort_key = isinstance(node.parent, exp.Ordered) and _clause(node) == "order"
        # Where case counts, a name in another case is only a last resort.
        for exact in (True, False) if self.engine.case_sensitive else (False,):
            if sort_key and (found := scope.aliases.find(wanted, exact=exact)) and not found.hidden:
                return self.spell(name, found)
            for level in scope.outward():
                found = self._among(node, level, exact) or level.aliases.find(wanted, exact=exact)
                if found := found or self._implicit(name, level.relations, known_only=True):
                    return self.spell(name, found)
        if len(node.parts) == 1 and (row := self._whole_row(node, scope)):
            return row
        return self._implicit(name, list(scope.all_relations()))

    def _among(self, node: exp.Column, level: Scope, exact: bool) -> Field | None:
        wanted = self.declared(node.parts[0])
        matches = [
            (relation, found)
            for relation in level.relations
            if relation.in_star
            and wanted.casefold() not in relation.merged
            and (found := relation.shape.find(wanted, exact=exact))
        ]
        permitted = [match for match in matches if not match[1].hidden]
        # Engines differ on what ON can see, and on whether the select list breaks a tie.
        if len(permitted) > 1 and not (_clause(node) == "joins" or level.aliases.find(wanted)):
            self.note(
                InvalidQuery(
                    f"The column {wanted!r} is in more than one table{place(node)}.",
                    rule="ambiguous-column",
                    remedy=try_one_of(f"{owner.name}.{item.name}" for owner, item in permitted),
                )
            )
        return next((found for _, found in permitted or matches), None)

    def _implicit(
        self, name: exp.Expr, relations: Sequence[BoundRelation], *, known_only: bool = False
    ) -> Field | None:
        """Find a column that no catalog lists: a row id, or one that only the engine knows."""
        folded = ascii_lower(name.name)
        uses = [relation.use for relation in relations if relation.use]
        if uses and folded in self.engine.scoping.pseudo_columns:
            sharded = (use for use in uses if is_wildcard(use.clearance.table))
            next(sharded, uses[0]).row_ids.add(folded)
            return Field(name.name)
        if uses and folded in self.engine.scoping.row_ids:
            use = uses[0]
            use.row_ids.add(folded)
            # In SQLite it is another name for an integer primary key.
            key = use.clearance.table.primary_key
            return Field(name.name, hidden=len(key) == 1 and key[0] in use.clearance.hidden)
        if not known_only and any(relation.shape.open for relation in relations):
            return Field(self.declared(name))
        return None

    def _join_dotted(self, node: exp.Column, scope: Scope) -> Field | None:
        """Read `n.a` as one column's name. Return a field for `n`, which means all such columns."""
        parts = node.parts
        for relation in scope.all_relations():
            start = int(len(parts) > 1 and relation.answers_to([parts[0].name]))
            name = ".".join(part.name for part in parts[start:])
            if len(parts) - start > 1 and relation.shape.find(name, exact=True):
                joined = quoted(name).update_positions(parts[start])
                node.args.update(db=None, catalog=None)
                node.set("table", parts[0] if start else None)
                node.set("this", joined)
                if relation.shape.find(name) in relation.shape.hidden:
                    raise denied_column(name, node)
                return None
            if any(item.name.startswith(f"{name}.") for item in relation.shape.fields):
                self.read_whole(relation, node)
                return None if relation.shape.find(name) else Field(name)
        return None

    def _whole_row(self, node: exp.Column, scope: Scope) -> Field | None:
        if self.engine.scoping.full_text and self._searches_text:
            if ascii_lower(node.name) == "rank":
                return Field(node.name)
        elif not self.engine.scoping.whole_rows:
            return None
        relation = next(iter(self.relations_named(node.parts, scope)), None)
        if relation is None:
            return None
        self.read_whole(relation, node)
        select = node.parent_select if relation.shape.hidden else None
        for text in select.find_all(exp.Literal) if select else ():
            picked = relation.shape.find(text.name.removeprefix("$."))
            if picked and picked.hidden:
                raise denied_column(text.name, text)
        return self.spell(node.this, Field(relation.name))

    def spell(self, name: exp.Expr, found: Field) -> Field:
        """Spell a name so that the engine finds the same field, and never a keyword."""
        if found.hidden:
            raise denied_column(name.name, name)
        if self.engine.case_sensitive or ascii_lower(name.name) != ascii_lower(found.name):
            name.set("this", found.name)
            name.set("quoted", True)
        elif not self.engine.scoping.quoted_text:
            name.set("quoted", True)
        return found

    def _refuse_any_hidden(self, node: exp.Column, scope: Scope) -> None:
        parts = node.parts
        named = self.relations_named(parts[:-1], scope) if len(parts) > 1 else []
        shapes = [relation.shape for relation in named or scope.all_relations()]
        shapes += [] if named else [level.aliases for level in scope.outward()]
        names = {part.name.casefold() for part in (parts[-1:] if named else parts)}
        if any(item.name.casefold() in names for shape in shapes for item in shape.hidden):
            raise denied_column(node.name, node)

    def _double_quoted(self, node: exp.Column) -> bool:
        start = node.this.meta.get("start")
        return start is not None and self._text[start : start + 1] == '"'

    def _unknown(self, node: exp.Column, scope: Scope, advice: str = "") -> InvalidQuery:
        names = [*scope.permitted_names(), *permitted_names([scope.aliases])]
        return InvalidQuery(
            f"There is no column {node.name!r} in the tables of this query{place(node)}.",
            rule="unknown-column",
            remedy=(try_one_of(nearest(node.name, names)) or "Name its table in FROM.") + advice,
        )


def _clause(node: exp.Expr) -> str | None:
    """Name the clause of its own query that holds a node."""
    while node.parent is not None and not isinstance(node.parent, exp.Query):
        node = node.parent
    return node.arg_key
