"""Results that a server keeps for later questions, held to today's policy as their trails are."""

from dataclasses import dataclass, replace

from leadline.analyst.trail_review import Reviewer
from leadline.core.observations import Rows
from leadline.core.trail import Trail


@dataclass(frozen=True, slots=True)
class KeptResult:
    trail: Trail
    rows: Rows

    def today(self, reviewer: Reviewer) -> Rows:
        """Mark the rows as read under today's rules, if those allow it. No others are offered."""
        access = reviewer.policy.access
        if self.rows.access == access or not (allowed := reviewer.allowed(self.trail)):
            return self.rows
        notes = tuple(note for note in self.rows.notes if note in allowed.outcome.notes)
        return replace(self.rows, access=access, notes=notes)
