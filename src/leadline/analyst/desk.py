"""Everything that an analyst works with, and the frame in which each piece of work runs."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leadline.agent.inquiry import Example, Finding, Inquiry
from leadline.agent.narrate import recite
from leadline.analyst.answer import Answer
from leadline.analyst.holdings import Holdings
from leadline.analyst.memory import Memory
from leadline.core.actions import Action
from leadline.core.errors import LeadlineError, StorageFailed
from leadline.core.model import Model
from leadline.core.observations import Failure, Rows
from leadline.core.progress import Progress
from leadline.core.source import WORKBENCH
from leadline.core.trail import Step, Trail
from leadline.gateway import Gateway, Resources, Survey, TrailStore
from leadline.models import check_spec, open_model
from leadline.sources.opening import idle_options

_STRONGER_MODEL = (
    "{} is a small model: check its SQL. For better answers use --model local, ollama:NAME, "
    "openai:NAME or anthropic:NAME."
)


class Models:
    """Loads the planner and the coder on first use. A model passed in ready is never closed."""

    def __init__(
        self,
        planner: str | Model,
        coder: str | Model | None,
        *,
        timeout_s: float | None,
        context_tokens: int | None,
        progress: Progress,
    ) -> None:
        self._wanted = (planner, coder or planner)
        self._options: dict[str, Any] = {
            "timeout_s": timeout_s,
            "context_tokens": context_tokens,
            "progress": progress,
        }
        self._opened: dict[str, Model] = {}
        self._lock = threading.Lock()
        for spec in self._wanted:
            if isinstance(spec, str):
                check_spec(spec)

    def get(self) -> tuple[Model, Model]:
        with self._lock:
            planner, coder = map(self._open, self._wanted)
        return planner, coder

    def close(self) -> None:
        while self._opened:
            self._opened.popitem()[1].close()

    def _open(self, spec: str | Model) -> Model:
        if not isinstance(spec, str):
            return spec
        if spec not in self._opened:
            self._opened[spec] = open_model(spec, **self._options)
        return self._opened[spec]


@dataclass(frozen=True)
class Desk:
    """Shared by Leadline's own faces. It is not part of the stable API."""

    holdings: Holdings
    resources: Resources
    models: Models
    memory: Memory
    setup: dict[str, Any]
    """What a trail records in order to open the same sources again."""

    @property
    def home(self) -> Path:
        return self.holdings.home

    @property
    def trails(self) -> TrailStore:
        return TrailStore(self.home)

    def prepare(self) -> None:
        self.holdings.prepare()

    def notices(self) -> tuple[str, ...]:
        sources = self.resources.sources.values()
        texts = [text for source in sources for text in source.notices()]
        texts += idle_options(self.setup["read_options"], sources)
        return tuple(filter(self._names_nothing_denied, texts))

    def work(
        self,
        question: str,
        task: Callable[[Gateway], Finding],
        *,
        earlier: Sequence[Rows] = (),
        on_step: Callable[[Step], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Answer:
        """Run a task behind a fresh gateway. Its trail is saved whatever happens."""
        setup = {
            **self.setup,
            "names": list(self.resources.sources),
            "earlier": {rows.name: rows.result.id for rows in earlier},
        }
        trail = Trail(question, self.resources.policy.role, setup, watcher=on_step)
        gateway = Gateway(self.resources, trail, earlier=earlier, cancel=cancel)
        answer = Answer("failed", "Interrupted.", trail)
        try:
            self.prepare()
            answer = self._answer(task(gateway), trail)
        except LeadlineError as error:
            answer = Answer.from_error(error, trail)
        finally:
            gateway.finish(keep=answer._rows)
            answer = self._record(answer, gateway)
        return answer

    def inquiry(
        self,
        question: str,
        gateway: Gateway,
        *,
        samples: int | None = None,
        hint: str = "",
        is_claim: bool = False,
        earlier: Iterable[Example] = (),
        without: frozenset[str] = frozenset(),
    ) -> Inquiry:
        planner, coder = self.models.get()
        gateway.trail.setup.update(hint=hint, model=planner.name, coder=coder.name)
        return Inquiry(
            question,
            gateway,
            Survey(gateway),
            planner,
            coder,
            samples=1 if "vote" in without else samples or coder.profile.samples,
            hint=hint,
            is_claim=is_claim,
            glossary=self.memory.glossary(question, self._names_nothing_denied),
            verified=self.memory.examples(question, gateway.permits),
            earlier=tuple(earlier),
            without=without,
        )

    def _names_nothing_denied(self, text: str) -> bool:
        access = self.resources.policy.access
        names = (entry.rpartition(".")[2] for entry in (*access.deny_tables, *access.deny_columns))
        schemas = (entry.removesuffix(".*") for entry in access.deny_tables if entry.endswith(".*"))
        patterns = [re.escape(name).replace(r"\*", r"\w*") for name in names if name != "*"]
        patterns += [re.escape(schema) + r"\.\w+" for schema in schemas]
        return not any(re.search(rf"\b{each}\b", text, re.IGNORECASE) for each in patterns)

    def _answer(self, finding: Finding, trail: Trail) -> Answer:
        store, rows, link, notices = self.resources.store, finding.rows, None, self.notices()
        if rows:
            try:
                link = store.link(rows.result) if rows.result.path else None
            except StorageFailed as error:
                link, notices = str(rows.result.path), (*notices, str(error))
            rows = replace(rows, result=store.keep(rows.result))
        text = finding.text
        if finding.caveats:
            text += "." * (text[-1:] not in ".!?。") + " " + " ".join(finding.caveats)
        if "model" in trail.setup and (coder := self.models.get()[1]).profile.compact:
            notices += (_STRONGER_MODEL.format(coder.name),)
        return Answer(
            finding.status,
            text,
            trail,
            sql=finding.code or None,
            link=link,
            agreement=finding.agreement,
            short=finding.short,
            verdict=finding.verdict,
            options=finding.options,
            notices=notices,
            _rows=rows,
            _store=store,
        )

    def _record(self, answer: Answer, gateway: Gateway) -> Answer:
        trail, rows = gateway.trail, answer._rows
        models = dict.fromkeys(trail.setup[key] for key in ("model", "coder") if key in trail.setup)
        answer = replace(answer, usage=gateway.usage, model=" and ".join(models) or None)
        unstored = ("rows", "link", "trail", "trail_id")
        trail.outcome = {k: v for k, v in answer.to_dict().items() if k not in unstored}
        query = rows.query if rows and answer.status == "answered" and answer.model else None
        trail.outcome.update(
            result=rows.result.id if rows else None,
            name=rows.name if rows else None,
            verifiable=bool(query and all(table.source != WORKBENCH for table in query.tables)),
        )
        try:
            self.trails.save(trail)
        except LeadlineError as error:
            return replace(answer, notices=(*answer.notices, str(error)))
        return answer


def performed(gateway: Gateway, action: Action) -> Finding:
    """Carry out one action that the person chose, with no model."""
    outcome = gateway.perform(action)
    if isinstance(outcome, Failure):
        raise outcome.error
    assert isinstance(outcome, Rows)
    return Finding(
        "answered", recite(outcome), outcome, outcome.code, caveats=outcome.notes + outcome.asides
    )
