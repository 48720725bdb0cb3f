"""Loading a ledger through the stages of Beancount's loader.

`loader.load_file` is no use here: it unpickles a cache file that lies beside the ledger (or deletes
it, when told not to), and imports any module that a `plugin` line names.
"""

import ast
import functools
import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beancount import loader
from beancount.core import data
from beancount.ops import validation
from beancount.parser import booking, parser

from leadline.core.errors import BadInput
from leadline.core.notes import Note
from leadline.sources.ledger import files
from leadline.sources.ledger.messages import PLUGINS_VARIABLE, Version

_SHOWN_ERRORS = 10
_MESSAGE_LENGTH = 300
_STANDARD_PLUGINS = re.compile(r"(beancount\.(plugins|ops)|fava\.plugins)\.[a-z]\w*")
_PLAIN_WORDS = re.compile(r"[\w :,-]*")


@dataclass(frozen=True, slots=True, eq=False)
class Ledger:
    version: Version
    files: tuple[Path, ...]
    entries: list[Any]
    errors: list[Any]
    options: dict[str, Any]
    skipped_plugins: tuple[str, ...]

    def of_type(self, kind: type) -> list[Any]:
        return [entry for entry in self.entries if isinstance(entry, kind)]

    def file_name(self, path: str) -> str:
        """Shorten a path to what follows the main file's folder."""
        return os.path.normpath(path).removeprefix(f"{os.path.normpath(self.version.main.parent)}/")

    def place(self, meta: Mapping[str, Any] | None) -> str:
        if not meta or not meta.get("lineno"):
            return self.version.main.name
        return f"{self.file_name(meta['filename'])}:{meta['lineno']}"

    def notes(self) -> Iterator[Note]:
        told = [
            f"{self.place(error.source)}: {message_of(error)}"
            for error in self.errors[:_SHOWN_ERRORS]
        ]
        if self.errors:
            told.append(
                f"{self.version.main.name} has {len(self.errors)} error(s), so figures may be "
                "incomplete. bean-check lists them all."
            )
        yield from (Note("ledger_error", text, "warning") for text in told)
        for name in self.skipped_plugins:
            text = (
                f"The plugin {name} was not run, so figures may differ from Beancount's. "
                f"If you trust it, name it in {PLUGINS_VARIABLE}."
            )
            yield Note("plugin_skipped", text, "warning")


def message_of(error: Any) -> str:
    """Reduce an error to one line. A plugin's failure arrives with its whole traceback."""
    first, *rest = str(error.message).strip().splitlines() or [""]
    line = first.removesuffix("Traceback (most recent call last):") + "".join(rest[-1:]).strip()
    return "".join(filter(str.isprintable, line[:_MESSAGE_LENGTH]))


@functools.lru_cache(maxsize=1)
def load(version: Version) -> Ledger:
    ledger = load_with(version, {})
    if ledger.errors and not ledger.entries:
        first = ledger.errors[0]
        raise BadInput(
            f"No entry could be read. {ledger.place(first.source)}: {message_of(first)}.",
            remedy="Check that it is a Beancount ledger in UTF-8; bean-check lists every error.",
        )
    return ledger


def load_with(version: Version, replaced: Mapping[Path, bytes]) -> Ledger:
    """Load the ledger as it would be if the files in `replaced` held those contents."""
    entries: list[Any] = []
    errors: list[Any] = []
    options_by_file: list[dict[str, Any]] = []

    def parse(path: Path) -> list[Path]:
        content = replaced[path] if path in replaced else files.read(path)
        file_entries, file_errors, file_options = parser.parse_string(content, str(path))
        entries.extend(file_entries)
        errors.extend(file_errors)
        options_by_file.append(file_options)
        included = []
        for pattern in file_options["include"]:
            found = files.matching(pattern, path)
            included += found
            if not found:
                line = content[: max(content.find(f'"{pattern}"'.encode()), 0)].count(b"\n") + 1
                where = data.new_metadata(str(path), line)
                errors.append(loader.LoadError(where, f'include "{pattern}" matches no file'))
        return included

    paths = files.walk(version.main, parse)
    options = loader.aggregate_options_map(options_by_file[0], options_by_file[1:])
    options["include"] = sorted(map(str, paths))
    skipped = _drop_untrusted_plugins(options, version.trusted_plugins)

    booked, booking_errors = booking.book(sorted(entries, key=data.entry_sortkey), options)
    final, errors = loader.run_transformations(booked, errors + booking_errors, options, None)
    errors += validation.validate(final, options, None, None)
    return Ledger(version, tuple(paths), final, errors, options, skipped)


def _drop_untrusted_plugins(options: dict[str, Any], trusted: tuple[str, ...]) -> tuple[str, ...]:
    def named(name: str) -> bool:
        return any(f"{name}.".startswith(f"{package}.") for package in trusted)

    def runs(name: str, setting: str | None) -> bool:
        return named(name) or bool(_STANDARD_PLUGINS.fullmatch(name) and _is_data(setting or ""))

    plugins = options["plugin"]
    options["plugin"] = [plugin for plugin in plugins if runs(*plugin)]
    if any(named(name) for name, _ in plugins):
        sys.path += [folder for folder in options["pythonpath"] if folder not in sys.path]
    return tuple(name for name, setting in plugins if not runs(name, setting))


def _is_data(setting: str) -> bool:
    """Some of Beancount's own plugins pass their setting to `eval`."""
    try:
        ast.literal_eval(setting.strip())
    except (SyntaxError, ValueError):
        return bool(_PLAIN_WORDS.fullmatch(setting))
    return True
