"""The Retrieve step, which is MAC-SQL: select a sub-schema, write SQL, repair it, vote."""

from collections.abc import Sequence

from leadline.agent import selector
from leadline.agent.attempts import Solution
from leadline.agent.inquiry import Inquiry
from leadline.agent.solve import solve
from leadline.core.briefing import ShownTable
from leadline.core.tables import Table


def outline(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> tuple[ShownTable, ...]:
    width = inquiry.writer.table_width
    return inquiry.linker.outline(inquiry.with_hints(task), tables, width=width)


def retrieve(inquiry: Inquiry, task: str, tables: Sequence[Table]) -> Solution:
    asked = inquiry.with_hints(task)
    shown = outline(inquiry, task, tables)
    if selector.is_needed(inquiry, shown):
        linked = inquiry.linker.with_values(asked, shown, examples=False)
        shown = selector.select(inquiry, task, linked)
    shown = inquiry.linker.with_values(asked, shown)
    return solve(inquiry, inquiry.writer.task(inquiry, task, shown, tables))
