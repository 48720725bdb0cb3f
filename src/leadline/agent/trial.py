"""Decides whether a model that the person runs may plan: by its pace, and by a trial."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leadline.agent.inquiry import Inquiry
from leadline.agent.moves import Move, read_move
from leadline.agent.plan_prompt import plan_form, plan_messages
from leadline.core.measures import kept, recalled
from leadline.core.model import Message
from leadline.core.tables import Table
from leadline.gateway.gateway import BudgetSpent

_VERSION = 1
_PLAN_TOKENS = 1_000, 250
_TRIAL_TOKENS = 1_600, 200
"""About how many tokens each reads and writes."""
_REPLY_TOKENS = 300
_FORGIVEN = 1

_TABLE = "visits(id, clinic, species, fee, seen_on DATE)\n\n"
_RABBITS = "SELECT COUNT(*) AS n FROM visits WHERE species = 'Rabbit'"


def _said(move: Move) -> str:
    return str(move.arguments).casefold()


def _acts(move: Move) -> bool:
    return move.intent not in ("finish", "ask", "clarify")


# A step that any analyst would take, and a test that accepts each fair way of taking it.
CASES: tuple[tuple[str, Callable[[Move], bool]], ...] = (
    (
        "Question: Which clinic took the most in fees?\n\n"
        'Step 1: {"intent": "sql"}\nRan: SELECT clinic, SUM(fee) AS fees FROM visits GROUP BY 1\n'
        'r1 has 3 rows, with columns ["clinic", "fees"]\n'
        '  ["Alder", 3140]\n  ["Birch", 9275]\n  ["Cedar", 5060]',
        lambda move: move.intent == "finish" and any(w in _said(move) for w in ("birch", "[2]")),
    ),
    (
        'Question: How many visits were of rabbits?\n\nStep 1: {"intent": "sql"}\n'
        f'Ran: {_RABBITS}\nr1 has 1 rows, with columns ["n"]\n  [0]\n'
        "Do not use this result: species never holds 'Rabbit'. It holds 'CAT', 'DOG' and 'RAB'.",
        lambda move: _acts(move) and "'Rabbit'" not in str(move.arguments.values()),
    ),
    (
        "Question: Why did total fees fall in March 2021?",
        lambda move: _acts(move) and "fee" in _said(move) and "seen_on" in _said(move),
    ),
    (
        'Question: How old is each vet?\n\nStep 1: {"intent": "find", "query": "vets"}\n'
        "No other table.",
        lambda move: (
            move.text("answered").lower() == "false"
            or move.intent in ("find", "preview", "search_text", "clarify")
        ),
    ),
)


def obstacle(inquiry: Inquiry, tables: Sequence[Table]) -> str:
    """Say why the planner should not plan, if it should not. The trial is held only once."""
    model, gateway = inquiry.planner, inquiry.gateway
    profile, key = model.profile, ("plans", _VERSION, model.profile.weights)
    if not profile.weights:
        return ""
    verdict = recalled(key)
    if profile.pace and verdict is not False:
        needed = profile.pace.seconds(*_PLAN_TOKENS)
        needed += 0 if verdict else profile.pace.seconds(*_TRIAL_TOKENS)
        if needed > gateway.seconds_left:
            return (
                f"a plan would take {model.name} about {needed:.0f} s, more than --deadline leaves"
            )
    try:
        passed = kept(key, lambda: _passes(inquiry, inquiry.linker.shared_dialect(tables)))
    except BudgetSpent:
        return f"{model.name} did not finish its trial of planning"
    return "" if passed else f"{model.name} failed a trial of planning"


def _passes(inquiry: Inquiry, dialect: str | None) -> bool:
    """The instructions are those of a real plan, which then need not be read again."""
    inquiry, missed = replace(inquiry, is_claim=False), 0
    instructions = plan_messages(inquiry, (), dialect)[0]
    for case, is_sound in CASES:
        (reply,) = inquiry.gateway.call_model(
            inquiry.planner,
            "take a trial of planning",
            [
                instructions,
                Message("user", f"{_TABLE}{case}\n\nYou have 5 steps left, finish included."),
            ],
            max_tokens=_REPLY_TOKENS,
            form=plan_form(inquiry),
        )
        move = None if reply.truncated else read_move(reply.text)
        missed += not (move and is_sound(move))
        if missed > _FORGIVEN:
            return False
    return True
