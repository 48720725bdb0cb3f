"""What a follow-up remembers of the answer that it follows."""

import threading

from leadline.agent.inquiry import Example
from leadline.server.tenants import Tenant

_REMEMBERED = 256


class Conversations:
    """Recent answers keep their named results. An older one is recalled from its trail."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str], list[Example]] = {}
        self._lock = threading.Lock()

    def remember(self, tenant: Tenant, trail_id: str, turns: list[Example]) -> None:
        with self._lock:
            self._turns[tenant.key, trail_id] = turns
            if len(self._turns) > _REMEMBERED:
                del self._turns[next(iter(self._turns))]

    def recall(self, tenant: Tenant, trail_id: str | None) -> list[Example]:
        if trail_id is None:
            return []
        if (turns := self._turns.get((tenant.key, trail_id))) is not None:
            return turns
        trail = tenant.trail(trail_id)
        if trail.outcome.status not in ("answered", "needs_clarification"):
            return []
        return [Example(trail.question, trail.outcome.written)]
