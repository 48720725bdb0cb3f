"""What may be asked of the gateway: an intent and its arguments."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any, ClassVar, get_args

from leadline.core.errors import InvalidQuery

_COUNT = re.compile(r"\d{1,18}")


@dataclass(frozen=True, slots=True)
class RunSql:
    intent: ClassVar[str] = "sql"
    done: ClassVar[str] = "Ran SQL"
    sql: str
    dialect: str | None = None


@dataclass(frozen=True, slots=True)
class RunNative:
    """Run a statement in a source's own language."""

    language: str
    statement: str

    @property
    def intent(self) -> str:
        return self.language

    @property
    def done(self) -> str:
        return f"Ran {self.language.upper()}"


@dataclass(frozen=True, slots=True)
class RunPython:
    intent: ClassVar[str] = "python"
    done: ClassVar[str] = "Ran Python"
    code: str


@dataclass(frozen=True, slots=True)
class Formula:
    intent: ClassVar[str] = "formula"
    done: ClassVar[str] = "Calculated"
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
    done: ClassVar[str] = "Read the documents"
    query: str


@dataclass(frozen=True, slots=True)
class LookUp:
    """Fetch the opening paragraph of a Wikipedia article."""

    intent: ClassVar[str] = "wikipedia"
    done: ClassVar[str] = "Searched Wikipedia"
    topic: str


Probe = Preview | Count | Distinct | Aggregate | TextSearch
Action = RunSql | RunNative | RunPython | Formula | Probe | Read | LookUp


def arguments_of(action: Action) -> dict[str, Any]:
    """Give the arguments from which `action_from` builds the action again."""
    return {action.language: action.statement} if isinstance(action, RunNative) else asdict(action)


def action_from(intent: str, arguments: Mapping[str, Any], among: Any = Action) -> Action:
    """Build an action from JSON, such as a planner's reply or a stored step."""
    kinds = {kind.intent: kind for kind in get_args(among) if kind is not RunNative}
    if intent not in kinds and RunNative in get_args(among) and list(arguments) == [intent]:
        return RunNative(intent, str(arguments[intent]))
    if intent not in kinds:
        raise InvalidQuery(
            f"There is no action {intent!r}.", rule="action", remedy=f"Use {', '.join(kinds)}."
        )
    given: dict[str, Any] = {}
    for field in fields(kinds[intent]):
        value = arguments.get(field.name)
        if value is None and field.default is MISSING:
            raise InvalidQuery(f"The action {intent} needs {field.name!r}.", rule="action")
        if value is None:
            continue
        if isinstance(field.default, tuple):
            given[field.name] = tuple(
                map(str, value if isinstance(value, list | tuple) else [value])
            )
        elif isinstance(field.default, int):
            given[field.name] = int(value) if _COUNT.fullmatch(str(value)) else field.default
        else:
            given[field.name] = str(value)
    action: Action = kinds[intent](**given)
    return action
