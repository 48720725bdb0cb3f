"""The Retrieve step, which is MAC-SQL: select a sub-schema, write SQL, repair it, vote."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leadline.agent import selector
from leadline.agent.attempts import Solution
from leadline.agent.inquiry import Inquiry
from leadline.agent.links import with_links
from leadline.agent.shortlist import Shortlist
from leadline.agent.solve import solve
from leadline.checks.facts import Profiler, with_facts
from leadline.core.briefing import ShownTable
from leadline.core.tables import Table

_NEEDED_NEIGHBOURS = 2
_Select = Callable[[Inquiry, str, Sequence[ShownTable]], tuple[ShownTable, ...]]


def outline(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> tuple[ShownTable, ...]:
    width = inquiry.writer.table_width
    shown = inquiry.linker.outline(inquiry.with_hints(task), tables, width=width)
    rules = inquiry.team.rules(tables)
    return tuple(replace(each, rules=rules[each.table.id]) for each in shown)


def briefed(inquiry: Inquiry, task: str, shown: Sequence[ShownTable]) -> tuple[ShownTable, ...]:
    """Add stored values, and the facts that a model cannot guess."""
    shown = inquiry.linker.with_values(inquiry.with_hints(task), shown)
    return with_facts(inquiry.gateway, inquiry.linker, shown) if inquiry.uses("facts") else shown


def retrieve(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> Solution:
    shown = chosen(inquiry, task, tables)
    ids = {table.id for table in tables}
    added = [each.table for each in shown if not (each.is_outline or each.table.id in ids)]
    shown = briefed(inquiry, task, shown)
    return solve(inquiry, inquiry.writer.task(inquiry, task, shown, [*tables, *added]))


def chosen(
    inquiry: Inquiry, task: str, found: Sequence[Table], select: _Select = selector.select
) -> tuple[ShownTable, ...]:
    """Fit the tables that were found, and the next best, to the budget; or let the Selector."""
    leading = outline(inquiry, task, found)
    if not inquiry.writer.takes_instructions:
        return leading
    linker, asked = inquiry.linker, inquiry.with_hints(task)
    shortlist = Shortlist(inquiry, task, inquiry.coder)
    tables = [each.table for each in leading]
    others = runners_up(inquiry, task, tables)
    shown = shortlist.widened(shortlist.within_budget(leading), others)
    # For a step of a plan, the planner has chosen.
    may_miss = task == inquiry.question and len(shown) < len(tables) + len(others)
    if inquiry.uses("selector") and may_miss and not linker.is_sure(asked, tables):
        offer = shortlist.offer(linker.with_values(asked, leading, examples=False), others)
        if len(kept := select(inquiry, task, offer)) < len(offer):
            shown = shortlist.widened(_in_full(inquiry, task, shortlist, kept), [*tables, *others])
    elif selector.is_needed(inquiry, shown):
        linked = linker.with_values(asked, shown, examples=False)
        if inquiry.uses("facts"):  # So that the columns of a join are kept, whatever their names.
            linked = Profiler(inquiry.gateway, linker).with_joins(linked, declared=False)
        if (kept := select(inquiry, task, linked)) != linked:
            shown = _in_full(inquiry, task, shortlist, kept)
    if outlined := [each.table for each in shown if each.is_outline]:
        said = f"Outlined {', '.join(table.name for table in outlined)}"
        inquiry.gateway.trail.add("outline", said, tables=[table.id for table in outlined])
    return shortlist.naming_neighbours(shown)


def runners_up(inquiry: Inquiry, task: str, leading: Sequence[Table]) -> list[Table]:
    """List the next best tables. A best one that joins none of the others needs its neighbours."""
    ids = {table.id for table in leading}
    around = inquiry.linker.neighbours(leading[0]) if leading else []
    needed = around[:_NEEDED_NEIGHBOURS] if ids.isdisjoint(table.id for table in around) else []
    ranked = (hit.table for hit in inquiry.linker.ranking(inquiry.with_hints(task)))
    return list({table.id: table for table in (*needed, *ranked) if table.id not in ids}.values())


def _in_full(
    inquiry: Inquiry, task: str, shortlist: Shortlist, kept: Sequence[ShownTable]
) -> list[ShownTable]:
    """Show the tables that the Selector kept, and those that link them."""
    pruned = {each.table.id: each for each in kept if not each.is_outline}
    tables = [each.table for each in kept]
    shown = outline(inquiry, task, with_links(inquiry, task, tables, tables))
    return shortlist.within_budget([pruned.get(each.table.id, each) for each in shown])
