"""What may be asked of the gateway: an intent and its arguments."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class RunSql:
    intent: ClassVar[str] = "sql"
    sql: str
    dialect: str | None = None


@dataclass(frozen=True, slots=True)
class RunPython:
    intent: ClassVar[str] = "python"
    code: str


@dataclass(frozen=True, slots=True)
class Formula:
    intent: ClassVar[str] = "formula"
    formula: str


@dataclass(frozen=True, slots=True)
class Preview:
    intent: ClassVar[str] = "preview"
    table: str
    columns: tuple[str, ...] = ()
    where: str = ""
    limit: int = 5


@dataclass(frozen=True, slots=True)
class Count:
    intent: ClassVar[str] = "count"
    table: str
    where: str = ""


@dataclass(frozen=True, slots=True)
class Distinct:
    intent: ClassVar[str] = "distinct"
    table: str
    column: str
    where: str = ""
    limit: int = 20


@dataclass(frozen=True, slots=True)
class Aggregate:
    intent: ClassVar[str] = "aggregate"
    table: str
    function: str
    column: str
    group_by: tuple[str, ...] = ()
    where: str = ""
    limit: int = 20


@dataclass(frozen=True, slots=True)
class TextSearch:
    intent: ClassVar[str] = "search"
    table: str
    text: str
    columns: tuple[str, ...] = ()
    limit: int = 10


@dataclass(frozen=True, slots=True)
class Read:
    """Find passages in the documents that accompany the tables."""

    intent: ClassVar[str] = "read"
    query: str


@dataclass(frozen=True, slots=True)
class LookUp:
    """Fetch the opening paragraph of a Wikipedia article."""

    intent: ClassVar[str] = "wikipedia"
    topic: str


Probe = Preview | Count | Distinct | Aggregate | TextSearch
Action = RunSql | RunPython | Formula | Probe | Read | LookUp
