"""Sets up a question for the agent: its models, its conversation, and what the team knows."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent import follow_up
from leadline.agent.inquiry import Inquiry, Turn
from leadline.agent.writers import writer_for
from leadline.gateway.gateway import Gateway
from leadline.gateway.linking import SchemaLinker
from leadline.knowledge.metrics import Metrics, offer_for
from leadline.knowledge.team import TeamKnowledge


def begin_inquiry(
    gateway: Gateway,
    *,
    samples: int | None = None,
    hint: str = "",
    is_claim: bool = False,
    earlier: Sequence[Turn] = (),
    without: frozenset[str] = frozenset(),
    hidden: str = "",
) -> Inquiry:
    """`hidden` is the id of an entry of the memory that the model must not see."""
    runtime, trail, typed = gateway.runtime, gateway.trail, gateway.trail.question
    planner, coder = runtime.models.get()
    gateway.limit_time(runtime.models.deadline_s())
    writer, standalone, correction = writer_for(coder), "", ""
    # What was read under a policy that has since changed is forgotten.
    turns = tuple(turn for turn in earlier if not turn.rows or turn.rows.name in gateway.workspace)
    if turns:
        standalone = follow_up.standalone(typed, turns[-1].meant or turns[-1].question)
        correction = typed if follow_up.is_correction(typed) else ""
        trail.question = writer.restate(typed, turns[-1], gateway)
    trail.setup = replace(
        trail.setup, hint=hint, model=planner.name, coder=coder.name, standalone=standalone
    )
    asked = " ".join(filter(None, (standalone or typed, correction, hint)))
    return Inquiry(
        trail.question,
        gateway,
        SchemaLinker(gateway),
        TeamKnowledge(gateway, asked, hidden),
        planner,
        coder,
        writer,
        samples=1 if "vote" in without else samples or coder.profile.samples,
        hint=hint,
        is_claim=is_claim,
        correction=correction,
        metrics=offer_for(asked, Metrics(runtime)),
        earlier=turns,
        without=without,
    )
