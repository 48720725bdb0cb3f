"""What a follow-up remembers of the answers that it follows."""

import threading
from collections.abc import Callable
from dataclasses import replace

from leadline.agent.inquiry import Turn
from leadline.analyst import Answer, Conversation
from leadline.analyst.analyst import turn_of
from leadline.analyst.trail_review import Reviewer
from leadline.core.errors import Refused
from leadline.core.trail import Trail
from leadline.server.kept import KeptResult
from leadline.server.tenants import Tenant

_REMEMBERED = 256

Turns = list[tuple[Turn, Trail]]


class Conversations:
    """Recent answers keep their named results. An older one is recalled from its trail."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str], Turns] = {}
        self._lock = threading.Lock()

    def follow(
        self, tenant: Tenant, before: Turns, act: Callable[[Conversation], Answer]
    ) -> Answer:
        """Act in a conversation that has been recalled."""
        conversation = Conversation(tenant.runtime, (turn for turn, _ in before))
        answer = act(conversation)
        self._remember(tenant, answer.trail, before, conversation.turns)
        return answer

    def _remember(self, tenant: Tenant, trail: Trail, before: Turns, now: list[Turn]) -> None:
        """Keep a conversation's turns, each with the trail that it came from."""
        origins = {id(turn): origin for turn, origin in before}
        with self._lock:
            self._turns[tenant.key, trail.id] = [(t, origins.get(id(t), trail)) for t in now]
            if len(self._turns) > _REMEMBERED:
                del self._turns[next(iter(self._turns))]

    def recall(self, tenant: Tenant, trail_id: str | None) -> Turns:
        """Give the turns up to an answer, but for those that the policy now withholds."""
        if trail_id is None:
            return []
        if (turns := self._turns.get((tenant.key, trail_id))) is None:
            return _stored(tenant, trail_id)
        reviewer = Reviewer(tenant.runtime)
        return [
            (replace(turn, rows=turn.rows and KeptResult(trail, turn.rows).today(reviewer)), trail)
            for turn, trail in turns
            if reviewer.is_open(trail)
        ]


def _stored(tenant: Tenant, trail_id: str) -> Turns:
    try:
        trail = tenant.trail(trail_id)
    except Refused:
        return []
    is_followed = trail.outcome.status in ("answered", "needs_clarification")
    return [(turn_of(trail), trail)] if is_followed else []
