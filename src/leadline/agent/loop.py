"""Answers one question: a single Retrieve step where that settles it, the planner where not."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from leadline.agent.attempts import Declined, Solution
from leadline.agent.conclude import adopt, conclude
from leadline.agent.inquiry import Conclusion, Inquiry
from leadline.agent.links import with_links
from leadline.agent.metrics import plainly_named, unused_metrics
from leadline.agent.planner import Planner
from leadline.agent.recall import recalled
from leadline.agent.retrieve import outline, retrieve
from leadline.agent.solve import solve
from leadline.agent.sql_task import SqlTask
from leadline.agent.trial import obstacle
from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.core.observations import Rows
from leadline.core.source import WORKBENCH
from leadline.core.tables import Table
from leadline.knowledge.offers import standing_order
from leadline.knowledge.rules import RULE

STRATEGIES = ("auto", "direct", "explore", "plain")
# In any other wording or language, the coder says that the question needs a plan.
_INVESTIGATION = re.compile(
    r"^\W*why\b|\bwhat (?:caused|drove|explains|is behind)\b|^\W*(?:review|investigate)\b"
    r"|\b(?:two|three|four|five|several|[2-6]) (?:tables|charts)\b(?! (?:have|has|are|with)\b)",
    re.IGNORECASE,
)
_LISTED_RULES = 5
_TO_PLAN = "Name a better model with --model, or have this one try with --strategy explore."
_WITHHELD = Note(
    "withheld", "The policy withholds some data from this role, which may be the reason."
)
_ASKS_FOR_A_CHANGE = re.compile(
    r"\W*(?:please |(?:can|could|would) you )*"
    r"(?:delete|remove|drop|erase|purge|truncate|update|insert|change|set|rename|mark|cancel"
    r"|add(?! up| together)|create (?:a |an |the )?(?:new )?(?:table|view|index)) ",
    re.IGNORECASE,
)
_CHANGES_THE_QUERY = re.compile(r"\b(?:change (?:that|it|this)|add (?:the|their)) ", re.IGNORECASE)
_UNCHANGED = Note("read_only", "Nothing was changed or deleted: Leadline only reads your data.")


def answer(inquiry: Inquiry, strategy: str | Callable[[Inquiry], Conclusion]) -> Conclusion:
    """`strategy` is one of STRATEGIES, or another way to work the answer out."""
    if not inquiry.writer.takes_instructions:
        # It never says that data is missing: it would answer with something else.
        inquiry.linker.refuse_if_withheld(inquiry.question)
    conclusion = strategy(inquiry) if callable(strategy) else _work_out(inquiry, strategy)
    notes = (*conclusion.notes, *unused_metrics(inquiry, conclusion))
    notes += tuple(_of_memory(inquiry, conclusion.rows))
    if conclusion.status == "unanswered" and inquiry.gateway.policy.access.restricts:
        inquiry.linker.refuse_if_withheld(inquiry.question)
        notes += (_WITHHELD,)
    if (late := inquiry.gateway.overrun) and late.problem not in conclusion.sentence:
        notes += (Note("deadline", f"The work was cut short. {late}"),)
    is_edit = inquiry.earlier and _CHANGES_THE_QUERY.search(inquiry.question)
    if _ASKS_FOR_A_CHANGE.match(inquiry.question) and not is_edit:
        notes = (_UNCHANGED, *notes)
    written = inquiry.grounds.written.get(conclusion.rows.name, "") if conclusion.rows else ""
    return replace(conclusion, notes=(*notes, *inquiry.writer.notes), written=written)


def _work_out(inquiry: Inquiry, strategy: str) -> Conclusion:
    plans = inquiry.planner.profile.plans
    if not plans and (inquiry.is_claim or strategy == "explore"):
        raise BadInput(
            f"{inquiry.planner.name} cannot plan, so it can neither explore nor check a claim.",
            remedy="Name a stronger model with --model.",
        )
    is_asked = not inquiry.is_claim and strategy != "plain"
    solution = (recalled(inquiry) or plainly_named(inquiry)) if is_asked else None
    return _concluded(inquiry, solution) if solution else _from_tables(inquiry, strategy)


def _from_tables(inquiry: Inquiry, strategy: str) -> Conclusion:
    tables, may_plan = candidates(inquiry), inquiry.planner.profile.plans and strategy == "auto"
    if strategy == "explore":
        return Planner(inquiry, tables).explore()
    barred = ""
    if inquiry.is_claim or (may_plan and _needs_plan(inquiry, tables)):
        if not (barred := obstacle(inquiry, tables)):
            return Planner(inquiry, tables).explore()
        if inquiry.is_claim:
            raise BadInput(f"The claim cannot be checked: {barred}.", remedy=_TO_PLAN)
    if not tables:
        text = "No table matches the question. `leadline tables` lists what there is."
        return _unplanned(Conclusion("unanswered", text), barred)
    if strategy == "plain":
        return _concluded(inquiry, _plain(inquiry, tables))
    may_plan = may_plan and not barred
    solution = retrieve(replace(inquiry, may_plan=may_plan), inquiry.question, tables)
    # A second opinion is not worth a slow model's minutes. What one query cannot do, is.
    is_worth = isinstance(solution.best.outcome, Declined) or not inquiry.planner.profile.is_slow
    doubt = _doubt(solution) if may_plan and is_worth else ""
    if doubt and not (barred := obstacle(inquiry, tables)):
        inquiry.gateway.trail.add("escalate", f"Exploring, since {doubt}")
        return Planner(inquiry, tables).explore(solution)
    if found := _missing_tables(inquiry, solution, tables):
        solution = retrieve(inquiry, inquiry.question, [*found, *tables])
    return _unplanned(_concluded(inquiry, solution), barred)


def _unplanned(conclusion: Conclusion, barred: str) -> Conclusion:
    text = f"This may need more than the one query that was tried, but {barred}. {_TO_PLAN}"
    notes = (Note("unplanned", text, "warning"),) if barred else ()
    return replace(conclusion, notes=(*conclusion.notes, *notes))


def _concluded(inquiry: Inquiry, solution: Solution) -> Conclusion:
    adopt(inquiry, solution.best)
    return conclude(inquiry, solution)


def candidates(inquiry: Inquiry) -> list[Table]:
    """Search the catalog, and add the tables of the last answer and of verified queries."""
    asked, writer, gateway = inquiry.with_hints(), inquiry.writer, inquiry.gateway
    found = [hit.table for hit in inquiry.linker.find(asked, writer.table_count)]
    found = inquiry.linker.holders(asked, found, width=writer.table_width) + found
    queries = [turn.query(gateway) for turn in inquiry.earlier[-1:]]
    queries += [gateway.permits(entry["sql"]) for entry in inquiry.team.similar[:1]]
    used = (table for query in queries if query for table in query.tables)
    known = [gateway.table(table.id) for table in used if table.source != WORKBENCH]
    ends = inquiry.linker.named(asked, found) if writer.takes_instructions else []
    found = with_links(inquiry, inquiry.question, [*known, *found, *ends], ends)
    if writer.takes_instructions:
        found += map(inquiry.gateway.table, inquiry.metrics.tables)
        found += [turn.rows.table for turn in inquiry.earlier if turn.rows]
    first: dict[str, Table] = {}
    return [table for table in found if first.setdefault(table.id, table) is table]


def _missing_tables(inquiry: Inquiry, solution: Solution, shown: Sequence[Table]) -> list[Table]:
    """With no planner to do it, search once more, for what the model says that it lacks."""
    outcome = solution.best.outcome
    if not isinstance(outcome, Declined) or outcome.options:
        return []
    ids = {table.id for table in shown}
    return [hit.table for hit in inquiry.linker.find(outcome.reason, 3) if hit.table.id not in ids]


def _needs_plan(inquiry: Inquiry, tables: Sequence[Table]) -> bool:
    """Only the planner gives several results, looks into a change, or reads documents."""
    if _INVESTIGATION.search(inquiry.question):
        return True
    return inquiry.linker.documents_mention(inquiry.question) or (
        not tables and bool(inquiry.linker.document_names())
    )


def _doubt(solution: Solution) -> str:
    best, agreement = solution.best, solution.agreement
    if isinstance(best.outcome, Declined):
        return "" if best.outcome.options else "a table is missing, or one query will not do"
    if best.rows is None:
        return "" if best.is_forbidden else "no query ran"
    if best.found_nothing:
        return "the result is empty"
    is_split = solution.is_unsure or (agreement and not agreement.is_majority)
    return "the candidates disagree" if is_split else ""


def _of_memory(inquiry: Inquiry, rows: Rows | None) -> Iterator[Note]:
    """Offer a standing order as a rule, and list the rules that the model could not read."""
    gateway, last = inquiry.gateway, inquiry.earlier[-1].rows if inquiry.earlier else None
    old, new = (gateway.resolve(r.query) if r and r.query else None for r in (last, rows))
    if offer := standing_order(inquiry.correction or inquiry.question, old, new):
        yield offer
    for table in new.tables if new and not inquiry.writer.takes_instructions else ():
        for rule in inquiry.team.about(table, RULE, _LISTED_RULES):
            if not rule["filter"]:
                text = f"The model cannot follow the team's rule for {table.name}: {rule['text']}"
                yield Note(RULE, text, "warning", (table.id,))


def _plain(inquiry: Inquiry, tables: Sequence[Table]) -> Solution:
    """The baseline for measurements: the same schema text in one prompt, and nothing else."""
    bare = replace(inquiry, samples=1, without=frozenset({"refiner", "mend", "checks"}))
    shown = bare.linker.with_values(bare.question, outline(bare, bare.question, tables))
    task = bare.writer.task(bare, bare.question, shown, tables)
    return solve(bare, replace(task, template="plain") if isinstance(task, SqlTask) else task)
