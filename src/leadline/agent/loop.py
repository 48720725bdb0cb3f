"""Answers one question: a single Retrieve step where that settles it, the planner where not."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent.conclude import RELATIVE_DATE, adopt, conclude
from leadline.agent.inquiry import Finding, Inquiry
from leadline.agent.ledger.bql import answer_in_bql
from leadline.agent.planner import Planner
from leadline.agent.retrieve import Writing, outline, retrieve, widest_table
from leadline.agent.solve import Attempt, Declined, Solution, solve
from leadline.core.actions import RunSql
from leadline.core.errors import BadInput
from leadline.core.matching import words
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.gateway.survey import CANDIDATES

STRATEGIES = ("auto", "direct", "explore", "plain", "bql")
COMPACT_CANDIDATES = 12
"""A small model cannot ask for a table that it misses, and its prompt has room for more."""


def answer(inquiry: Inquiry, strategy: str) -> Finding:
    survey = inquiry.survey
    if inquiry.coder.profile.compact:
        # A small model never says that data is missing: it would answer with something else.
        survey.refuse_if_withheld(inquiry.question)
    finding = _work_out(inquiry, strategy)
    if finding.status == "unanswered" and inquiry.gateway.resources.restricts:
        survey.refuse_if_withheld(inquiry.question)
        withheld = "The policy withholds some data from this role, which may be the reason."
        return replace(finding, caveats=(*finding.caveats, withheld))
    return finding


def _work_out(inquiry: Inquiry, strategy: str) -> Finding:
    if strategy == "bql" and not inquiry.is_claim:
        return answer_in_bql(inquiry)
    plans = inquiry.planner.profile.plans
    if not plans and (inquiry.is_claim or strategy == "explore"):
        raise BadInput(
            f"{inquiry.planner.name} cannot plan, so it can neither explore nor check a claim.",
            remedy="Name a stronger model with --model.",
        )
    tables = candidates(inquiry)
    may_explore = plans and strategy == "auto"
    if (
        inquiry.is_claim
        or strategy == "explore"
        or (may_explore and _needs_reading(inquiry, tables))
    ):
        return Planner(inquiry, tables).explore()
    if not tables:
        return Finding(
            "unanswered", "No table matches the question. `leadline tables` lists what there is."
        )
    if strategy == "plain":
        solution = _plain(inquiry, tables)
    else:
        solution = _recalled(inquiry) or retrieve(inquiry, inquiry.question, tables)
        if not may_explore and (found := _missing_tables(inquiry, solution, tables)):
            solution = retrieve(inquiry, inquiry.question, [*found, *tables])
    if may_explore and (doubt := _doubt(solution)):
        inquiry.gateway.trail.add("escalate", f"Exploring, since {doubt}")
        return Planner(inquiry, tables).explore(solution)
    adopt(inquiry, solution.best)
    return conclude(inquiry, solution)


def candidates(inquiry: Inquiry) -> list[Table]:
    """Search the catalog, and add the tables of the last answer and of verified queries."""
    asked = inquiry.with_hints()
    wanted = COMPACT_CANDIDATES if inquiry.coder.profile.compact else CANDIDATES
    found = [hit.table for hit in inquiry.survey.find(asked, wanted)]
    found = inquiry.survey.holders(asked, found, width=widest_table(inquiry)) + found
    known: list[Table] = []
    for example in (*inquiry.earlier[-1:], *inquiry.verified[:1]):
        query = example.rows.query if example.rows else inquiry.gateway.permits(example.sql)
        used = query.tables if query else ()
        known += [inquiry.gateway.table(table.id) for table in used if table.source != WORKBENCH]
    if not inquiry.coder.profile.compact:
        found += [turn.rows.table for turn in inquiry.earlier if turn.rows]
    return list({table.id: table for table in (*known, *found)}.values())


def _missing_tables(inquiry: Inquiry, solution: Solution, shown: Sequence[Table]) -> list[Table]:
    """With no planner to do it, search once more, for what the model says that it lacks."""
    outcome = solution.best.outcome
    if not isinstance(outcome, Declined) or outcome.options:
        return []
    return [hit.table for hit in inquiry.survey.find(outcome.reason, 3) if hit.table not in shown]


def _needs_reading(inquiry: Inquiry, tables: Sequence[Table]) -> bool:
    """Documents may hold the answer or a part of it, and only the planner reads them."""
    return inquiry.survey.documents_mention(inquiry.question) or (
        not tables and bool(inquiry.survey.document_names())
    )


def _doubt(solution: Solution) -> str:
    best, agreement = solution.best, solution.agreement
    if isinstance(best.outcome, Declined):
        return "" if best.outcome.options else "a table seems to be missing"
    if best.rows is None:
        return "" if best.is_forbidden else "no query ran"
    if best.rows.is_empty or best.explanation:
        return "the result is empty"
    return "the candidates disagree" if agreement and not agreement.is_majority else ""


def _recalled(inquiry: Inquiry) -> Solution | None:
    """A small model takes no examples, so a question verified word for word is simply rerun."""
    if not inquiry.coder.profile.compact or RELATIVE_DATE.search(inquiry.question):
        return None
    for example in inquiry.verified:
        if words(example.question) == words(inquiry.question):
            inquiry.gateway.trail.add("recall", "Used the SQL that was verified for this question")
            if isinstance(rows := inquiry.gateway.perform(RunSql(example.sql)), Rows):
                return Solution(Attempt(example.sql, rows))
    return None


def _plain(inquiry: Inquiry, tables: Sequence[Table]) -> Solution:
    """The baseline for measurements: the same schema text in one prompt, and nothing else."""
    bare = replace(inquiry, without=frozenset({"refiner", "mend"}))
    shown = bare.survey.with_values(bare.question, outline(bare, bare.question, tables))
    return solve(bare, Writing(bare, bare.question, shown, tables, template="plain"), samples=1)
