"""What a team knows to be right: terms, rules and verified queries, in one TOML file."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from datetime import date
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput
from leadline.core.folders import private_folder, rewritten
from leadline.core.trail import Trail
from leadline.gateway.runtime import Runtime
from leadline.knowledge.entries import (
    FORMAT_VERSION,
    REQUIRED,
    Entry,
    header_lines,
    problem_of,
    read_entries,
    unreadable,
)
from leadline.knowledge.index import EntryIndex


class Memory:
    """An entry that names a role is used for that role alone; the others serve everyone.

    A role changes only its own entries. Every change keeps the file's comments and layout.
    """

    def __init__(self, path: str | PathLike[str] | None, *, home: Path, role: str | None) -> None:
        self.path = Path(path).expanduser().absolute() if path else home / "memory.toml"
        self._home = home
        self._role = role

    @classmethod
    def of(cls, runtime: Runtime) -> Memory:
        return cls(runtime.settings.memory, home=runtime.home, role=runtime.policy.role)

    @property
    def key(self) -> str:
        """Names what is kept elsewhere about this file."""
        return hashlib.sha256(str(self.path.resolve()).encode()).hexdigest()[:16]

    def index(self) -> EntryIndex:
        """Give the role's entries as they are now. Raises BadInput if the file cannot be read."""
        vectors = self._home / "catalog" / f"memory-{self.key}"
        return _indexed(self._text(), self.path, self._role, vectors)

    def verified_trails(self) -> list[str]:
        return [entry["trail"] for entry in self.index().of_kind("query") if entry["trail"]]

    def verify(self, trail: Trail) -> Entry:
        """Save a trail's question and SQL, in place of an earlier entry for that question."""
        if not (trail.outcome.sql and trail.outcome.verifiable):
            raise BadInput(
                f"Trail {trail.id} is not a question answered by SQL on the sources.",
                remedy="Choose another with `leadline trail`, or give --question and --sql.",
            )
        values = {"question": trail.standalone_question, "sql": trail.outcome.sql}
        return self.save("query", {**values, "trail": trail.id, "verified": str(date.today())})

    def save(self, kind: str, values: Mapping[str, str], *, instead_of: str = "") -> Entry:
        """Add an entry, or rewrite the one with the same id, or the one named by `instead_of`."""
        given = {key: value for key, value in {**values, "role": self._role}.items() if value}
        if problem := problem_of(kind, given):
            needed = " and ".join(REQUIRED[kind])
            raise BadInput(f"The {kind} {problem}.", remedy=f"Give its {needed}.")
        new = Entry(kind, given)

        def change(text: str, entries: Mapping[str, Entry]) -> str:
            if instead_of not in ("", new.id) and new.id in entries:
                raise BadInput(f"The {kind} {new.id} says that already.", remedy="Edit that one.")
            old = self._own(instead_of, entries) if instead_of else entries.get(new.id)
            return _with_entry(text, new, old)

        self._rewrite(change)
        return new

    def withdraw(self, id: str) -> None:
        self._rewrite(lambda text, entries: _without_entry(text, self._own(id, entries)))

    def _own(self, id: str, entries: Mapping[str, Entry]) -> Entry:
        entry = entries.get(id)
        if entry is None or entry["role"] not in ("", self._role):
            raise BadInput(
                f"There is no entry {id!r}.", remedy="`leadline memory list` lists them."
            )
        if entry["role"] != (self._role or ""):
            raise BadInput(
                f"The entry {id} serves every role, so the role {self._role} cannot change it.",
                remedy="Change it without --role.",
            )
        return entry

    def _rewrite(self, change: Callable[[str, Mapping[str, Entry]], str]) -> None:
        def checked(text: str) -> str:
            entries = {entry.id: entry for entry in read_entries(text, self.path)}
            changed = change(text or f"version = {FORMAT_VERSION}\n", entries)
            read_entries(changed, self.path)
            return changed

        private_folder(self._home)
        rewritten(self.path, checked)

    def _text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""
        except (OSError, ValueError) as error:
            raise unreadable(self.path, str(error)) from error


@lru_cache(maxsize=8)
def _indexed(text: str, path: Path, role: str | None, vectors: Path) -> EntryIndex:
    entries = [entry for entry in read_entries(text, path) if entry["role"] in ("", role)]
    role_key = hashlib.sha256((role or "").encode()).hexdigest()[:8]
    return EntryIndex(entries, path, vectors / role_key)


def _with_entry(text: str, new: Entry, old: Entry | None) -> str:
    import tomlkit

    values = {k: tomlkit.string(v, multiline="\n" in v) for k, v in new.values.items()}
    if old is None and not (new.kind in text and not header_lines(text, new.kind)):
        # Parsing thousands of entries in order to keep their layout takes seconds.
        return f"{text.rstrip()}\n\n{tomlkit.dumps({new.kind: [values]})}"
    document: Any = tomlkit.parse(text)
    if old is None:
        document.setdefault(new.kind, tomlkit.aot()).append(values)
    else:
        table = document[old.kind][old.place]
        for key in old.values.keys() - values.keys():
            del table[key]
        table.update({k: value for k, value in values.items() if old[k] != new[k]})
    return tomlkit.dumps(document)


def _without_entry(text: str, entry: Entry) -> str:
    """tomlkit counts the comments above the next entry as part of this one, so only keys go."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    if not header_lines(text, entry.kind):
        del document[entry.kind][entry.place]
        return tomlkit.dumps(document)
    for key in entry.values:
        del document[entry.kind][entry.place][key]
    emptied = tomlkit.dumps(document)
    lines = emptied.split("\n")
    del lines[header_lines(emptied, entry.kind)[entry.place] - 1]
    return "\n".join(lines)
