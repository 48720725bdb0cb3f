"""Holds a stored answer to today's policy. Whatever shows or reuses a trail reads it from here."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from leadline.analyst.replay import replay
from leadline.core.errors import Refused, StorageFailed
from leadline.core.notes import Note
from leadline.core.outcome import Outcome
from leadline.core.policy import Access
from leadline.core.policy_file import is_unaffected
from leadline.core.tables import Table
from leadline.core.trail import INFORMING_KINDS, Step, Trail
from leadline.core.values import as_text, rows_of
from leadline.gateway.disclosure import quotes, without_values
from leadline.gateway.runtime import Runtime
from leadline.guard.revocation import Revocation

_QUOTED = re.compile(r"'((?:[^'\n]|'')+)'")
_NUMBER = re.compile(r"\d[\d.]+\d")
_READ_NO_TABLE = ("formula", "python", "wikipedia")
_CUT = Step("withheld", "The policy has changed, so the prompts and other steps are withheld")


class Reviewer:
    """Judges trails under a runtime's policy as it is now, so it serves one request."""

    def __init__(self, runtime: Runtime) -> None:
        runtime.reload_policy()
        self.runtime = runtime
        self.policy = runtime.policy
        self._reviews: dict[str, _Review] = {}
        self._origins: dict[str, _Review | None] = {}

    def allowed(self, trail: Trail) -> Trail | None:
        """Return a trail without what the role may no longer read, or None if its answer is."""
        return self._review(trail).allowed()

    def is_open(self, trail: Trail) -> bool:
        """Say whether `allowed` gives a trail, which is quicker than sifting its steps."""
        return self._review(trail).is_open

    def required(self, trail: Trail) -> Trail:
        if allowed := self.allowed(trail):
            return allowed
        raise Refused(
            "This answer read data that the policy now withholds from this role.",
            rule="policy",
            remedy="Ask again, to get what the role may read today.",
        )

    def earlier(self, trail: Trail) -> dict[str, str]:
        """Give the ids of the results carried into a trail that may still be read, by name."""
        review = self._review(trail)
        return {name: id for name, id in trail.setup.earlier.items() if review.may_read(name)}

    def origin(self, result_id: str, later: Trail) -> "_Review | None":
        """Review the trail that made a result, unless it has been deleted."""
        if result_id not in self._origins:
            self._origins[result_id] = None
            for trail in self.runtime.trails.recent(until=later.id):
                self._origins |= dict.fromkeys(trail.outcome.result_ids, self._review(trail))
                if result_id in trail.outcome.result_ids:
                    break
        return self._origins[result_id]

    @cached_property
    def dialects(self) -> dict[str, str]:
        """Those of the sources, once the policy is known to fit them."""
        self.runtime.prepare()
        return {name: source.dialect for name, source in self.runtime.sources.items()}

    def _review(self, trail: Trail) -> "_Review":
        return self._reviews.setdefault(trail.id, _Review(self, trail))


class _Review:
    """One trail. If it records no rules, it is judged as though none had applied."""

    def __init__(self, reviewer: Reviewer, trail: Trail) -> None:
        self._reviewer = reviewer
        self._runtime = reviewer.runtime
        self.trail = trail

    def allowed(self) -> Trail | None:
        trail = self.trail
        if self._is_unaffected:
            return trail
        if not self.is_open:
            return None
        outcome = self._with_shown_notes(trail.outcome)
        if outcome == trail.outcome and self._steps_are_allowed():
            return trail
        values = self._withheld_values
        steps = [s for s in trail.steps if "digest" in s.detail and not _held(values, _code(s))]
        return replace(trail, outcome=outcome, steps=[*steps, _CUT])

    @cached_property
    def is_open(self) -> bool:
        return self._is_unaffected or (
            self.reads_are_allowed and not self._repeats_withheld_values()
        )

    def may_read(self, name: str) -> bool:
        """Say whether a result that was carried in from an earlier answer may still be read."""
        if self._is_unaffected:
            return True
        origin = self._reviewer.origin(self.trail.setup.earlier[name], self.trail)
        return origin is not None and origin.reads_are_allowed

    @cached_property
    def reads_are_allowed(self) -> bool:
        """Any action counts, since a model may have carried what it gave into the answer."""
        if self._is_unaffected:
            return True
        actions = [step for step in self.trail.steps if _is_action(step)]
        if self.trail.outcome.result and not actions:
            return self._nothing_is_revoked()
        return all(map(self._is_cleared, actions)) or self._runs_the_same(actions)

    @cached_property
    def _is_unaffected(self) -> bool:
        file = self._runtime.setup.policy
        return is_unaffected(self.trail, self._reviewer.policy, Path(file) if file else None)

    @cached_property
    def _revocation(self) -> Revocation:
        then, reviewer = self.trail.setup.access or Access(), self._reviewer
        return Revocation(self._runtime.catalog, reviewer.dialects, then, reviewer.policy.access)

    def _is_cleared(self, step: Step) -> bool:
        detail, earlier = step.detail, self.trail.setup.earlier
        if step.kind in _READ_NO_TABLE:
            return all(map(self.may_read, _held(earlier, _code(step), shortest=1)))
        if step.kind == "read":
            documents = (each for s in self._runtime.sources.values() for each in s.documents())
            return self._are_whole(id for each in documents for id in each.annotates)
        if step.kind not in ("sql", "probe") and "sql" not in detail:
            return self._nothing_is_revoked()
        if not (sql := _code(step)):  # A probe that failed.
            return self._are_whole(self._named(detail["arguments"]["table"]))
        own = [each.detail["name"] for each in self.trail.steps if "digest" in each.detail]
        read = self._revocation.cleared_tables(sql, [*earlier, *own])
        return read is not None and all(map(self.may_read, read.intersection(earlier)))

    def _runs_the_same(self, actions: list[Step]) -> bool:
        """Without recorded rules, only the same rows can show that a filter is the same."""
        trail, cache = self.trail, self._runtime.cache
        if trail.setup.access is not None or not all("digest" in s.detail for s in actions):
            return False
        if (is_same := cache.get(("review", trail.id))) is None:
            steps = replay(self._runtime, trail, self._reviewer.earlier(trail))
            cache.put(("review", trail.id), is_same := all(step.same for step in steps))
        return bool(is_same)

    def _repeats_withheld_values(self) -> bool:
        """A model can copy a value from its prompt into its SQL and its words."""
        outcome = self.trail.outcome
        asked = f"{self.trail.standalone_question} {self.trail.setup.hint}"
        every = (outcome, *outcome.parts)
        queries = (text for each in every for text in (each.sql or "", each.written))
        code = " ".join([*queries, *outcome.options, *outcome.option_queries])
        words = " ".join([*(each.sentence for each in every), *outcome.short])
        if not outcome.result and not self._names_nothing_denied(f"{code} {words}"):
            return True
        values = self._withheld_values | set(self._withheld_literals(f"{code} {words}"))
        values -= _held(values, asked)
        worded = _held(values, words)
        return bool(_held(values, code) or (worded and worded - _held(worded, self._own_cells())))

    @cached_property
    def _withheld_values(self) -> set[str]:
        """The examples that a model was shown of the columns that are now withheld."""
        revoked = {
            f"values of {table.id}.{name}": name
            for table in self._tables(self._mentioned)
            for name in self._revocation.columns(table)
        }
        withheld, permitted = set[str](), set[str]()
        for step in self.trail.steps:
            for release in step.detail.get("released", ()):
                if (column := revoked.get(release["what"])) is not None:
                    withheld.update(release.get("values") or _values_beside(column, step))
                elif release["what"].startswith("values of "):
                    permitted.update(release.get("values", ()))
                elif release["what"].startswith("a note"):  # Such as a fact about a column.
                    withheld.update(*(_values_beside(name, step) for name in revoked.values()))
        return withheld - permitted

    def _withheld_literals(self, text: str) -> Iterator[str]:
        """Find what a follow-up took from the SQL of an answer that is now withheld."""
        for result_id in self.trail.setup.earlier.values() if self.trail.setup.model else ():
            if origin := self._reviewer.origin(result_id, self.trail):
                taken = _held(_literals(origin.trail.outcome.sql or ""), text)
                if taken and not origin.is_open:
                    yield from taken

    def _steps_are_allowed(self) -> bool:
        steps, setup = self.trail.steps, self.trail.setup
        shown = (m["content"] for step in steps for m in step.detail.get("messages", ()))
        errors = (step.detail.get("error", "") for step in steps)
        return (
            self._are_whole(self._mentioned)
            and self._names_nothing_denied(" ".join([*shown, *errors]))
            and all(self._is_cleared(step) for step in steps if "sql" in step.detail)
            and (not setup.model or all(map(self.may_read, setup.earlier)))
        )

    def _with_shown_notes(self, outcome: Outcome) -> Outcome:
        notes = tuple(filter(None, map(self._shown, outcome.notes)))
        parts = tuple(map(self._with_shown_notes, outcome.parts))
        return replace(outcome, notes=notes, parts=parts)

    def _shown(self, note: Note) -> Note | None:
        for table in self._tables(note.tables):
            if self._revocation.columns(table).intersection(note.columns or table.column_names):
                note = without_values(note)
        kept = f"{note.rule.text} {note.rule.filter}" if note.rule else ""
        return note if self._names_nothing_denied(f"{note.text} {note.suggestion} {kept}") else None

    @cached_property
    def _mentioned(self) -> set[str]:
        """Ids of the tables that were found, described or shown with values."""
        ids = set()
        for step in self.trail.steps:
            ids.update(step.detail.get("tables", ()))
            ids.update([step.detail["table"]] if step.kind == "describe" else ())
            for what in (release["what"] for release in step.detail.get("released", ())):
                # A column's name may hold dots too, so each beginning may be the table's id.
                parts = what.removeprefix("values of ").removeprefix("notes on ").split(".")
                ids.update(".".join(parts[:end]) for end in range(2, len(parts) + 1))
        return ids

    def _own_cells(self) -> str:
        with suppress(StorageFailed):
            results = map(self._runtime.store.load, self.trail.outcome.result_ids)
            rows = (row for result in results for row in rows_of(result.head))
            return "\n".join(as_text(cell) for row in rows for cell in row)
        return ""

    def _names_nothing_denied(self, text: str) -> bool:
        """Whoever asked knows the words of the question."""
        asked = set(re.findall(r"\w+", self.trail.question.casefold()))
        rest = re.sub(r"\w+", lambda word: "" if word[0].casefold() in asked else word[0], text)
        return self._runtime.names_nothing_denied(rest)

    def _named(self, name: str) -> list[str]:
        return [
            each.id for each in self._runtime.catalog.named(name.rpartition(".")[2].strip('"`'))
        ]

    def _tables(self, ids: Iterable[str]) -> Iterator[Table]:
        _ = self._reviewer.dialects
        return filter(None, map(self._runtime.catalog.get, ids))

    def _are_whole(self, ids: Iterable[str]) -> bool:
        return not any(map(self._revocation.columns, self._tables(ids)))

    def _nothing_is_revoked(self) -> bool:
        return not any(map(self._revocation.columns, self._runtime.catalog.tables()))


def _is_action(step: Step) -> bool:
    """What the guard refused has a `rule`, and read nothing. An engine's error can quote data."""
    if "intent" in step.detail and "arguments" in step.detail:
        return not step.detail.get("rule")
    return "sql" in step.detail and step.kind not in INFORMING_KINDS


def _code(step: Step) -> str:
    given = {**step.detail.get("arguments", {}), **step.detail}
    return str(given.get("code") or given.get("sql") or "")


def _literals(text: str) -> list[str]:
    return [*(each.replace("''", "'") for each in _QUOTED.findall(text)), *_NUMBER.findall(text)]


def _values_beside(column: str, step: Step) -> list[str]:
    """Where a trail does not list the values: a prompt gives each column a line."""
    lines = (line for m in step.detail.get("messages", ()) for line in m["content"].splitlines())
    return [
        value for line in lines if _held([column], line, shortest=1) for value in _literals(line)
    ]


def _held(values: Iterable[str], text: str, *, shortest: int = 3) -> set[str]:
    """Pick the values that a text holds as whole words. Very short ones turn up by chance."""
    folded = text.casefold()
    return {each for each in values if len(each) >= shortest and quotes(folded, each.casefold())}
