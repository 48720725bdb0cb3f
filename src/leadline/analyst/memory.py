"""What a team knows to be right: a glossary and verified queries, in one TOML file."""

import tomllib
from collections.abc import Callable
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from leadline.agent.inquiry import Example
from leadline.catalog import rank_texts
from leadline.core.errors import BadInput, NewerFormat, StorageFailed
from leadline.core.folders import drafted, private_folder
from leadline.core.trail import Trail
from leadline.gateway.runtime import Runtime

FORMAT_VERSION = 1
_TERMS = 5
_EXAMPLES = 3
_REQUIRED = {"term": {"name", "meaning"}, "query": {"question", "sql"}}
_OPTIONAL = {"term": {"role"}, "query": {"role", "trail", "verified"}}


class Memory:
    """An entry that names a role is used for that role alone; the others serve everyone."""

    def __init__(self, path: str | PathLike[str] | None, *, home: Path, role: str | None) -> None:
        self.path = Path(path).expanduser().absolute() if path else home / "memory.toml"
        self._home = home
        self._role = role

    @classmethod
    def of(cls, runtime: Runtime) -> "Memory":
        return cls(runtime.settings.memory, home=runtime.home, role=runtime.policy.role)

    def glossary(self, question: str, may_show: Callable[[str], bool]) -> tuple[str, ...]:
        terms = self._entries("term")
        ranked = rank_texts(question, [term["name"] for term in terms], _TERMS) if terms else []
        texts = (f"{terms[index]['name']}: {terms[index]['meaning']}" for index, _ in ranked)
        return tuple(filter(may_show, texts))

    def examples(self, question: str, may_run: Callable[[str], object]) -> tuple[Example, ...]:
        queries = self._entries("query")
        asked = [query["question"] for query in queries]
        ranked = rank_texts(question, asked, _EXAMPLES * 3) if queries else []
        similar = (Example(asked[index], queries[index]["sql"]) for index, _ in ranked)
        return tuple(example for example in similar if may_run(example.sql))[:_EXAMPLES]

    def check(self) -> None:
        """Raise BadInput if the file cannot be read."""
        self._read()

    def verified_trails(self) -> list[str]:
        return [query["trail"] for query in self._entries("query") if "trail" in query]

    def verify(self, trail: Trail) -> None:
        """Save a trail's question and SQL, in place of an earlier entry for that question."""
        sql = trail.outcome.sql
        if not (sql and trail.outcome.verifiable):
            raise BadInput(
                f"Trail {trail.id} is not a question answered by SQL on the sources.",
                remedy="Choose another with `leadline trail`.",
            )
        entry = {
            "question": trail.standalone_question,
            "sql": tomlkit.string(sql, multiline="\n" in sql),
            "trail": trail.id,
            "verified": str(date.today()),
            **({"role": trail.role} if trail.role else {}),
        }
        try:
            with FileLock(private_folder(self._home) / "memory.lock"):
                self.check()
                document = tomlkit.parse(self._text() or f"version = {FORMAT_VERSION}\n")
                queries = document.setdefault("query", tomlkit.aot())
                for index, old in reversed(list(enumerate(queries))):
                    if (old["question"], old.get("role")) == (entry["question"], trail.role):
                        del queries[index]
                queries.append(entry)
                with drafted(self.path.resolve()) as draft:
                    draft.write_text(tomlkit.dumps(document), encoding="utf-8")
        except OSError as error:
            raise StorageFailed(
                f"{self.path} could not be written: {error.strerror}.",
                remedy="Check its folder, or name another file with --memory.",
            ) from error

    def _entries(self, kind: str) -> list[dict[str, str]]:
        entries = self._read().get(kind, [])
        return [entry for entry in entries if entry.get("role", self._role) == self._role]

    def _text(self) -> str:
        return self.path.read_text(encoding="utf-8-sig") if self.path.exists() else ""

    def _read(self) -> dict[str, Any]:
        try:
            document = tomllib.loads(self._text())
            if document.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
                raise NewerFormat(self.path)
            for kind, entries in document.items():
                _check(kind, entries)
        except (OSError, ValueError) as error:
            raise BadInput(
                f"{self.path} cannot be read: {error}.",
                remedy="It holds [[term]] entries with name and meaning, and [[query]] entries "
                "with question and sql, as UTF-8 TOML.",
            ) from error
        return document


def _check(kind: str, entries: object) -> None:
    if kind not in _REQUIRED or not isinstance(entries, list):
        raise ValueError(f"{kind!r} is neither [[term]] nor [[query]]")
    for number, entry in enumerate(entries, 1):
        keys = set(entry) if isinstance(entry, dict) else set()
        if odd := (_REQUIRED[kind] - keys) | (keys - _REQUIRED[kind] - _OPTIONAL[kind]):
            raise ValueError(f"{kind} {number} lacks or misspells {', '.join(sorted(odd))}")
        if not all(isinstance(entry[key], str) for key in _REQUIRED[kind]):
            raise ValueError(f"{kind} {number} has a value that is not text")
