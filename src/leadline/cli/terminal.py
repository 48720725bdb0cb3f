"""Output for a terminal. Whatever came from data or from a model is printed as plain text."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cache

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from leadline.core.progress import Progress

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 10_000
_LONGEST_CELL = 300
_NUMBERS = int | float | Decimal | None
_NULL = Style(dim=True)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def console(*, stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


def is_watched() -> bool:
    """Whether a person reads the output. A pipe gets plain digits, and is asked nothing."""
    return sys.stdout.isatty()


def read_key(prompt: str) -> str:
    """Wait for one key. Raises KeyboardInterrupt for Ctrl-C."""
    import typer

    console(stderr=True).print(Text(f"{prompt} ", "bold"), end="")
    try:
        return typer.getchar()
    except EOFError:
        return ""
    finally:
        say(stderr=True)


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=not _writes_utf8(), allow_nan=False)
    print(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from leadline.cli.table import TableColumn, lay_out
    from leadline.core.display import table_texts

    rows, table = list(rows), []
    texts = table_texts(columns, rows, grouped=is_watched())
    for index, name in enumerate(columns):
        values = [row[index] for row in rows]
        numeric = all(isinstance(value, _NUMBERS) for value in values)
        shown = zip((_shown(row[index]) for row in texts), values, strict=True)
        cells = [Segment(text, _NULL if value is None else None) for text, value in shown]
        table.append(TableColumn.of(_shown(name), cells, numeric))
    screen = console()
    room = screen.width if sys.stdout.isatty() else None
    screen.print(Segments(lay_out(table, room, "─" if _writes_utf8() else "-")), crop=False)


def _shown(text: str) -> str:
    text = printable(text).replace("\n", "\\n").replace("\t", "\\t")
    return text[:_LONGEST_CELL] + "…" if len(text) > _LONGEST_CELL else text


@cache
def _writes_utf8() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"


class TerminalProgress(Progress):
    def notice(self, text: str) -> None:
        say(text, "yellow", stderr=True)

    def confirm(self, question: str) -> bool:
        # A server's questions come on other threads, from people who do not see this terminal.
        is_own = threading.current_thread() is threading.main_thread()
        if not (is_own and sys.stdin.isatty() and sys.stderr.isatty()):
            return False
        console(stderr=True).print(Text(f"{printable(question)} [y/N] ", "yellow"), end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    @contextmanager
    def task(
        self, label: str, total: float | None = None, *, in_bytes: bool = False
    ) -> Iterator[Callable[[float], None]]:
        if not sys.stderr.isatty():
            if in_bytes:
                say(f"{label}…", stderr=True)
            yield lambda amount: None
            return
        from rich import progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn() if in_bytes else progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
        )
        with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
            task = bar.add_task(printable(label), total=total)
            yield lambda amount: bar.advance(task, amount)
