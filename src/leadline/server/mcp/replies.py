"""What the tools return. The fields' descriptions are what the agent reads."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from leadline.core.tables import Table
from leadline.knowledge.entries import REQUIRED, Entry
from leadline.knowledge.team import TeamKnowledge
from leadline.server.descriptions import MetricSummary, TableDetail, TableSummary
from leadline.server.outcomes import OutcomeFields

_MOST_RULES = 50


class TeamDefinitions(BaseModel):
    rules: list[dict[str, str]] = Field(
        description="The team's rules for it. Follow them, and add each `filter` to your queries."
    )
    terms: list[dict[str, str]] = Field(description="What the team's words mean in the data.")
    verified_queries: list[dict[str, str]] = Field(description="SQL that a person found right.")

    @staticmethod
    def about(table: Table, team: TeamKnowledge, most: int) -> dict[str, Any]:
        """Give these fields for a table, with `most` terms and as many queries."""
        return {
            "rules": said(team.about(table, "rule", _MOST_RULES)),
            "terms": said(team.about(table, "term", most)),
            "verified_queries": said(team.about(table, "query", most)),
        }


def said(entries: Iterable[Entry]) -> list[dict[str, str]]:
    return [{k: each[k] for k in (*REQUIRED[each.kind], "filter") if each[k]} for each in entries]


class FoundTable(TableSummary, TeamDefinitions):
    pass


class FoundTables(BaseModel):
    tables: list[FoundTable] = Field(description="The best match first.")
    metrics: list[MetricSummary] = Field(
        description="The team's, for this question and these tables."
    )
    terms: list[dict[str, str]] = Field(description="The team's terms that the question names.")
    verified_queries: list[dict[str, str]] = Field(description="Those most like the question.")


class FoundMetrics(BaseModel):
    metrics: list[MetricSummary]


class DescribedTable(TableDetail, TeamDefinitions):
    notes: list[dict[str, Any]] = Field(
        description="How it was read, and facts measured in its data, about their `columns`."
    )


class NamedResult(BaseModel):
    name: str = Field(description="Later calls can use this name as a table.")
    row_count: int
    columns: list[dict[str, Any]] = Field(
        description="Names and types, with statistics where the rows are not given."
    )
    rows: list[list[Any]] | None = Field(description="Null for a large or withheld result.")
    reading: str = Field(description="What the query did, in plain words.")
    notes: list[str]
    warnings: list[dict[str, Any]] = Field(description="The notes that bear on the figures.")
    cells_left: int = Field(description="How many more cells the policy will release for now.")
    trail_id: str = Field(description="With this, the person can open every row.")


class AskResult(OutcomeFields):
    options: list[str] = Field(
        description="If it is unsure, the readings of the question. Pass one's number to choose."
    )
    result: NamedResult | None = Field(
        description="With the status needs_clarification, only a guess: that of the first option."
    )
    results: list["AskResult"] = Field([], description="Each result, if it has several.")
    trail_id: str
