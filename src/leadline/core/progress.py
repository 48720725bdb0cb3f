"""How lower layers tell the person about slow work, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Reports nothing. The terminal's subclass draws bars and prints notices on stderr."""

    def notice(self, text: str) -> None:
        """Tell the person one thing."""

    def confirm(self, question: str) -> bool:
        """Ask the person for a yes. Where nobody can answer, that is a no."""
        return False

    @contextmanager
    def task(
        self, label: str, total: float | None = None, *, in_bytes: bool = False
    ) -> Iterator[Callable[[float], None]]:
        """Track slow work. Yields a function that advances it by an amount."""
        yield lambda amount: None


SILENT = Progress()
