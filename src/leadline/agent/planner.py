"""MACT's loop: the planner picks one action at a time, by vote, until it can finish."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from leadline.agent.attempts import ASSUMPTION, Attempt, Declined, Solution
from leadline.agent.briefing import KnownTables
from leadline.agent.calculate import calculate
from leadline.agent.conclude import adopt, conclude, declined, in_parts, qualifications
from leadline.agent.grounding import draws_on
from leadline.agent.inquiry import VERDICTS, Conclusion, Inquiry
from leadline.agent.moves import Move, read_move
from leadline.agent.narrate import Wording, narrate
from leadline.agent.plan_prompt import plan_form, plan_messages
from leadline.agent.prompting import fitted, reply_room
from leadline.agent.retrieve import outline, retrieve
from leadline.agent.review import corrected
from leadline.agent.selector import names_table
from leadline.agent.series import shapes
from leadline.agent.sql_task import SqlTask
from leadline.agent.vote import SAMPLING_TEMPERATURE, commonest
from leadline.agent.why import why
from leadline.core.actions import LookUp, Probe, TextSearch, action_from
from leadline.core.briefing import ShownTable
from leadline.core.errors import ModelFailed, Refused
from leadline.core.links import defang
from leadline.core.matching import words
from leadline.core.model import Message, Reply
from leadline.core.notes import Note
from leadline.core.observations import Failure, Passage, Passages, Rows
from leadline.core.tables import Table
from leadline.gateway.disclosure import Released
from leadline.gateway.gateway import BudgetSpent

_REPLY_TOKENS = 2_000
_MOST_QUERIES = 6
_UNREADABLE_REPLIES = 2
_STEP_NAME = re.compile(r"\br\d+\b")


@dataclass(frozen=True, slots=True)
class _Memory:
    """A step as the planner sees it again. All of it has been released."""

    action: str
    thought: str = ""
    code: str = ""
    released: Released | None = None
    passages: Sequence[Passage] = ()
    remark: str = ""


class Planner:
    def __init__(self, inquiry: Inquiry, tables: Sequence[Table]) -> None:
        self._inquiry = inquiry
        self._gateway = inquiry.gateway
        self._known = KnownTables(inquiry, tables)
        self._memory: list[_Memory] = []
        self._solutions: list[Solution] = []
        self._was_warned = False

    def explore(self, first: Solution | None = None) -> Conclusion:
        """Work towards an answer. `first` is a direct attempt that did not settle the question."""
        if first:
            self._note(Move("retrieve", {"instruction": self._inquiry.question}), first)
        limit, unreadable = self._gateway.policy.limits.max_steps, 0
        try:
            for step in range(limit):
                if move := self._next_move(limit - step):
                    if conclusion := self._make(move):
                        return conclusion
                    continue
                unreadable += 1
                if unreadable == _UNREADABLE_REPLIES:
                    return self._without_plan(first)
                self._memory.append(_Memory("(unreadable)", remark="Reply with one JSON action."))
        except BudgetSpent as spent:
            return self._stopped(spent.problem, spent.remedy)
        except ModelFailed as failure:
            if not self._solutions:
                raise
            return replace(self._stopped(failure.problem, failure.remedy), status="failed")
        return self._stopped(
            f"The limit of {limit} steps was reached.", "Raise limits.max_steps in the policy."
        )

    def _next_move(self, steps_left: int) -> Move | None:
        inquiry, model = self._inquiry, self._inquiry.planner
        room = reply_room(model, _REPLY_TOKENS)

        def prompt(tables: Sequence[ShownTable]) -> list[Message]:
            dialect = inquiry.linker.shared_dialect(self._known.tables)
            return plan_messages(
                inquiry, tables, dialect, memory=self._memory, steps_left=steps_left
            )

        replies = self._gateway.call_model(
            model,
            "plan",
            fitted(model, self._known.shown(), prompt, room),
            n=inquiry.samples,
            temperature=SAMPLING_TEMPERATURE if inquiry.samples > 1 else 0.0,
            max_tokens=room,
            form=plan_form(inquiry),
        )
        moves = [move for each in replies if not each.truncated and (move := read_move(each.text))]
        if not moves:
            return None
        winners = commonest(moves, lambda move: move.meaning)
        self._gateway.trail.add(
            "plan",
            f"Chose the action “{winners[0].intent}”"
            + (f", by {len(winners)} of {len(replies)} votes" if len(replies) > 1 else ""),
            intent=winners[0].intent,
            votes=len(winners),
            total=len(replies),
        )
        return winners[0]

    def _make(self, move: Move) -> Conclusion | None:
        match move.intent:
            case "finish":
                return self._finish(move)
            case "clarify" if len(move.items("options")) > 1:
                return declined(self._inquiry, move.text("question"), move.items("options"))
            case "clarify":
                self._remember(move, remark='Give two or more readings in "options".')
            case "retrieve":
                return self._retrieve(move)
            case "sql" if move.items("query") or move.items("queries"):
                return self._query(move)
            case "why":
                solution = why(self._gateway, move)
                if solution.best.is_forbidden:
                    return conclude(self._inquiry, solution)
                self._note(move, solution)
            case "calculate":
                self._note(move, calculate(self._inquiry, move.text("instruction")))
            case "find":
                self._find(move)
            case "ask" if move.text("assumption").strip():
                assumption = defang(move.text("assumption"))
                assumed = Note(ASSUMPTION, f"Assumed, not from the data: {assumption}")
                self._inquiry.grounds.notes.append(assumed)
                self._gateway.trail.add("assume", f"Assumed: {assumption}")
                self._remember(move, remark="Noted as an assumption.")
            case "ask":
                self._remember(move, remark="The action ask needs 'assumption'.")
            case "search" if "table" not in move.arguments:
                return self._observe(move, LookUp.intent)
            case "search" | "search_text":
                return self._observe(move, TextSearch.intent)
            case "preview" | "count" | "distinct" | "aggregate" | "read":
                return self._observe(move, move.intent)
            case _:
                remark = f"There is no action {move.intent!r}. To run SQL, give sql a query."
                self._remember(move, remark=remark)
        return None

    def _retrieve(self, move: Move) -> Conclusion | None:
        inquiry = self._inquiry
        results = [rows.table for rows in inquiry.grounds.results]
        task = move.text("instruction") or inquiry.question
        known = outline(inquiry, task, [*self._known.tables, *results])
        named = [s.table for s in known if any(names_table(n, s) for n in move.items("tables"))]
        mentioned = [table for table in results if table.id in words(task)]
        solution = retrieve(
            inquiry, task, list(dict.fromkeys((named or self._known.tables) + mentioned))
        )
        if solution.best.is_forbidden:
            return conclude(inquiry, solution)
        self._note(move, solution)
        agreement = solution.agreement
        final = move.text("final").lower() == "true" and not inquiry.is_claim
        is_settled = not (solution.best.found_nothing or solution.best.objections)
        if final and is_settled and agreement and agreement.is_unanimous:
            self._gateway.trail.add("shortcut", "Stopped early, since every candidate agrees")
            return conclude(inquiry, solution)
        return None

    def _query(self, move: Move) -> Conclusion | None:
        """Run the planner's own SQL as a coder's would be: mended, ruled, and tested."""
        inquiry, shown = self._inquiry, self._known.shown()

        def run(sql: str) -> Solution:
            steps = [rows.table for rows in inquiry.grounds.results]
            task = SqlTask(inquiry, inquiry.question, shown, self._known.tables + steps)
            return Solution(corrected(inquiry, task.attempt(Reply(f"```sql\n{sql}\n```"))))

        queries = (*move.items("query"), *move.items("queries"))[:_MOST_QUERIES]
        # One may read another's result, by the name that it is going to get.
        named = set(_STEP_NAME.findall(" ".join(queries).lower()))
        are_apart = named <= set(self._gateway.workspace)
        for solution in self._gateway.together(run, queries) if are_apart else map(run, queries):
            if solution.best.is_forbidden:
                return conclude(inquiry, solution)
            # Its text is shown once, as the code that ran.
            self._note(Move("sql", {}, move.thought), solution)
            move = replace(move, thought="")
        return None

    def _find(self, move: Move) -> None:
        found = [hit.table for hit in self._inquiry.linker.find(move.text("query"))]
        new = self._known.add(found)
        names = ", ".join(table.id for table in new)
        self._remember(move, remark=f"Now in the schema: {names}." if new else "No other table.")

    def _observe(self, move: Move, intent: str) -> Conclusion | None:
        try:
            action = action_from(intent, move.arguments)
        except Refused as error:
            self._remember(move, remark=str(error))
            return None
        observation = self._gateway.perform(action)
        if isinstance(observation, Passages):
            known = self._inquiry.grounds.passages
            new = [passage for passage in observation.passages if passage not in known]
            known += new
            passages = [self._gateway.cells.passage(passage) for passage in new]
            self._remember(move, passages=passages, remark="" if new else "Nothing new was found.")
        else:
            solution = Solution(corrected(self._inquiry, Attempt("", observation)))
            if solution.best.is_forbidden and isinstance(action, Probe):
                return conclude(self._inquiry, solution)
            self._note(move, solution)
        return None

    def _note(self, move: Move, solution: Solution) -> None:
        best, cells = solution.best, self._gateway.cells
        match best.outcome:
            case Declined(reason):
                self._remember(move, remark=f"The coder wrote no query: {reason}")
            case Failure():
                self._remember(
                    move, code=best.code, remark=f"Failed: {cells.failure(best.outcome)}"
                )
            case Rows():
                adopt(self._inquiry, best)
                self._solutions.append(solution)
                remark = " ".join(note.text for note in cells.notes(best.notes))
                if (agreement := solution.agreement) and not agreement.is_majority:
                    remark += f" Only {agreement.votes} of {agreement.total} candidates agree."
                released = cells.rows(best.outcome)
                if 0 < self._gateway.policy.disclosure.inline_rows < released.row_count:
                    shape = cells.notes(shapes(best.outcome.result))
                    self._inquiry.grounds.notes += shape
                    released = replace(released, notes=(*released.notes, *shape))
                self._remember(move, code=best.code, released=released, remark=remark.strip())

    def _remember(self, move: Move, **seen: Any) -> None:
        action = json.dumps({"intent": move.intent, **move.arguments}, ensure_ascii=False)
        self._memory.append(_Memory(action, move.thought, **seen))

    def _finish(self, move: Move) -> Conclusion | None:
        inquiry, grounds = self._inquiry, self._inquiry.grounds
        verdict = move.text("verdict").lower().strip(" .") if inquiry.is_claim else None
        if verdict is not None and verdict not in VERDICTS:
            self._remember(move, remark=f"The verdict must be one of: {', '.join(VERDICTS)}.")
            return None
        gave_up = move.text("answered").lower() == "false"
        if not (grounds.results or grounds.passages or gave_up or verdict == VERDICTS[2]):
            if self._was_warned:
                return Conclusion("unanswered", "Nothing was run that supports an answer.")
            self._was_warned = True
            self._remember(move, remark="Only results and passages are evidence: get one first.")
            return None
        draft = Wording(move.text("answer"), move.items("short"))
        by_name = {each.best.rows.name: each for each in self._solutions if each.best.rows}
        named = {name: said for name, said in move.results().items() if name in by_name}
        if not gave_up and len(named) > 1:
            parts = [(by_name[name], said) for name, said in named.items()]
            return replace(in_parts(inquiry, parts, draft), verdict=verdict)
        if not gave_up and (solution := self._chosen(next(iter(named), ""), draft.text)):
            return replace(conclude(inquiry, solution, draft), verdict=verdict)
        wording = narrate(inquiry, draft)
        answered = not gave_up and bool(wording.text or verdict)
        return Conclusion(
            "answered" if answered else "unanswered",
            wording.text or "The data does not answer this.",
            notes=tuple(qualifications(inquiry, None, wording.text)),
            short=wording.short,
            verdict=verdict,
        )

    def _chosen(self, name: str = "", answer: str = "") -> Solution | None:
        """Pick the result to show: the named one, else the last that the answer can rest on."""

        def merit(solution: Solution) -> tuple[bool, ...]:
            best, rows = solution.best, solution.best.rows
            assert rows is not None
            filled = not (best.found_nothing or rows.is_distorted)
            coded = bool(best.code)
            return rows.name == name, filled and coded, filled and draws_on(answer, rows), coded

        return max(reversed(self._solutions), key=merit, default=None)

    def _without_plan(self, first: Solution | None) -> Conclusion:
        """A model that cannot plan may still write SQL."""
        if self._inquiry.is_claim:
            return Conclusion(
                "unanswered", "The model gave no readable plan for checking the claim."
            )
        solution = first or retrieve(self._inquiry, self._inquiry.question, self._known.tables)
        if first is None:
            adopt(self._inquiry, solution.best)
        return conclude(self._inquiry, solution)

    def _stopped(self, problem: str, remedy: str) -> Conclusion:
        solution = self._chosen()
        rows = solution.best.rows if solution else None
        partial = " The last result is shown, and may answer only a part." if rows else ""
        return Conclusion(
            "unanswered",
            f"{problem}{partial} {remedy}",
            rows,
            rows.code if rows else "",
            notes=tuple(qualifications(self._inquiry, rows)),
        )
