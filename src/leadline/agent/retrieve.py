"""The Retrieve step, which is MAC-SQL: select a sub-schema, write SQL, repair it, vote."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent import selector
from leadline.agent.attempts import Solution
from leadline.agent.inquiry import Inquiry
from leadline.agent.solve import solve
from leadline.checks.facts import with_facts
from leadline.core.briefing import ShownTable
from leadline.core.tables import Table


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
    shown = outline(inquiry, task, tables)
    if selector.is_needed(inquiry, shown):
        linked = inquiry.linker.with_values(inquiry.with_hints(task), shown, examples=False)
        shown = selector.select(inquiry, task, linked)
    shown = briefed(inquiry, task, shown)
    return solve(inquiry, inquiry.writer.task(inquiry, task, shown, tables))
