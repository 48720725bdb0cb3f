"""The bytes that one question may scan, on the engines that charge for them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leadline.core.deadline import ByteAllowance
from leadline.core.errors import Refused
from leadline.core.notes import Note
from leadline.core.tables import Table
from leadline.core.wording import byte_size, listed

_OPTIONAL_SHARE = 0.1
_OPTIONAL_MULTIPLE = 3


class ScanBudget:
    """Puts the queries that were asked for ahead of the optional ones, such as samples and checks.

    Those get a tenth of the limit, plus three times what the others have scanned. They always
    leave room to run the dearest of the others again, since a check may lead to a repair.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._asked = self._optional = self._dearest = 0
        self._was_used = self._is_estimated = False
        self._lock = threading.Lock()

    @contextmanager
    def spending(
        self, estimate: int | None, tables: Sequence[Table], *, optional: bool
    ) -> Iterator[ByteAllowance]:
        """Set a query's bytes aside, or refuse it. Afterwards, charge what it was billed."""
        with self._lock:
            left = self._left(optional)
            # A query that the engine will not price is held to half, and charged that.
            held = left // 2 if estimate is None else estimate
            if held > left or (estimate is None and not held):
                raise self._refusal(estimate, left, tables)
            self._charge(held, optional)
        allowance = ByteAllowance(held if estimate is None else left)
        try:
            yield allowance
        finally:
            with self._lock:
                billed = held if allowance.billed is None else allowance.billed
                self._charge(billed - held, optional)
                self._dearest = max(self._dearest, 0 if optional else billed)
                self._is_estimated |= allowance.billed is None and held > 0
                self._was_used = True

    def notes(self) -> tuple[Note, ...]:
        if not self._was_used:
            return ()
        amount = "at most " * self._is_estimated + byte_size(self._asked + self._optional)
        own = f", with {byte_size(self._optional)} for samples and checks" * bool(self._optional)
        return (Note("scanned", f"Scanned {amount}{own}. The limit is {byte_size(self._limit)}."),)

    def _left(self, optional: bool) -> int:
        left = self._limit - self._asked - self._optional
        if optional:
            earned = int(self._limit * _OPTIONAL_SHARE) + self._asked * _OPTIONAL_MULTIPLE
            left = min(left - self._dearest, earned - self._optional)
        return max(left, 0)

    def _charge(self, amount: int, optional: bool) -> None:
        if optional:
            self._optional += amount
        else:
            self._asked += amount

    def _refusal(self, estimate: int | None, left: int, tables: Sequence[Table]) -> Refused:
        amount = "an unknown amount" if estimate is None else byte_size(estimate)
        filters = [
            f"{table.name} on {listed(names, 'or')}"
            for table in tables
            if (names := table.partition_columns or ("_TABLE_SUFFIX",) * table.name.endswith("*"))
        ]
        narrow = f"Filter {listed(filters)}, comparing with constants, and read fewer columns"
        return Refused(
            f"The query would scan {amount}, and may use {byte_size(left)} of the "
            f"{byte_size(self._limit)} that one question may scan.",
            rule="cost",
            remedy=f"{narrow if filters else 'Read fewer columns, or a smaller table'}; a LIMIT "
            "saves nothing. Or raise limits.max_scan_bytes in the policy.",
        )
