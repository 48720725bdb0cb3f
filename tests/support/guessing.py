"""Answers that Leadline is unsure of, with the readings that a test names."""

from dataclasses import replace
from unittest.mock import patch

from leadline.agent import loop
from leadline.analyst.answering import performed
from leadline.core.actions import RunSql
from leadline.query.reading import reading

UNSURE = "The question can be read in more than one way. Which do you mean?"


def guessing(queries):
    """Within this context, each question of `queries` gets its queries as rival readings."""
    answer = loop.answer

    def unsure(inquiry, strategy):
        gateway, rivals = inquiry.gateway, queries.get(inquiry.question)
        if rivals is None:
            return answer(inquiry, strategy)
        return replace(
            performed(gateway, RunSql(rivals[0])),
            status="needs_clarification",
            sentence=UNSURE,
            options=tuple(reading(gateway.resolve(gateway.permits(sql))) for sql in rivals),
            option_queries=tuple(rivals),
        )

    return patch.object(loop, "answer", unsure)
