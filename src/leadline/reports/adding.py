"""Adds an answer to a report. Its sentences stay behind, since their figures would go stale."""

import re
from datetime import datetime
from pathlib import Path

from leadline.agent.conclude import RELATIVE_DATE
from leadline.core.errors import BadInput
from leadline.core.trail import Trail
from leadline.core.wording import listed
from leadline.query.phrases import plain
from leadline.reports.file import ReportSection, append
from leadline.reports.parameters import parameterised


def add_to_report(path: Path, trail: Trail) -> list[ReportSection]:
    """Add a section for each result of an answer, and return them."""
    results = trail.results
    if (
        trail.outcome.status != "answered"
        or not results
        or not all(r.outcome.reruns for r in results)
    ):
        raise BadInput(
            f"Trail {trail.id} is not an answer whose SQL runs by itself.",
            remedy="Choose another with `leadline trail`.",
        )
    question = trail.standalone_question if trail.has_question else ""
    asked_on = datetime.fromisoformat(trail.created).astimezone().date()
    sections, parameters = list[ReportSection](), dict[str, str]()
    for result in results:
        outcome = result.outcome
        sql, moving = parameterised(outcome.sql or "", question, asked_on)
        columns = listed(map(plain, outcome.columns[:4])).capitalize()
        title = outcome.title or (question if question and not results[1:] else columns)
        if RELATIVE_DATE.search(title) and not moving and re.search(r"\d{4}", sql):
            title += f" (as of {asked_on})"
        sections.append(ReportSection(title, sql, trail=result.id))
        parameters |= moving
    append(path, question if results[1:] and question else path.stem, sections, parameters)
    return sections
