"""The description of one engine's SQL."""

import string
from dataclasses import dataclass, field
from enum import Enum, auto

from leadline.dialects.phrases import Phrases
from leadline.dialects.rules import Calls, Scoping, Syntax, SystemTables

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ASCII_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def ascii_lower(name: str) -> str:
    """Fold case as engines do, which leaves other scripts alone."""
    return name.translate(_ASCII_LOWER)


class Case(Enum):
    """What an engine makes of the case of a name."""

    IGNORED = auto()
    LOWER = auto()
    """A name without quotes is folded down. Then case counts."""
    UPPER = auto()
    EXACT = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    """One engine's SQL. The defaults describe the standard, with no extensions."""

    name: str
    """sqlglot's name for it, which is also what a source gives as its `dialect`."""
    title: str
    quote_mark: str = '"'
    backslash_in_names: bool = False
    """Whether a backslash escapes the next character of a quoted name."""
    case: Case = Case.IGNORED
    like_ignores_case: bool = False
    lowers_only_ascii: bool = False
    enforces_types: bool = True
    """False where a column declared for numbers or dates may hold any text."""
    calls: Calls = field(default_factory=Calls)
    system: SystemTables = field(default_factory=SystemTables)
    scoping: Scoping = field(default_factory=Scoping)
    syntax: Syntax = field(default_factory=Syntax)
    from_sqlite: Phrases | None = field(default_factory=Phrases)
    """How it says what SQLite, the small model's dialect, means. None for SQLite itself."""

    @property
    def case_sensitive(self) -> bool:
        return self.case is not Case.IGNORED

    def quote(self, *path: str) -> str:
        """Spell a name, or a dotted path, for a prompt or a message. Build queries as trees."""
        mark = self.quote_mark
        escapes = {"\\": "\\\\", mark: f"\\{mark}"} if self.backslash_in_names else {mark: mark * 2}
        return ".".join(mark + part.translate(str.maketrans(escapes)) + mark for part in path)

    def stored_name(self, name: str, *, quoted: bool) -> str:
        """Return the name that an identifier declares."""
        if quoted or self.case in (Case.IGNORED, Case.EXACT):
            return name
        return name.translate(_ASCII_LOWER if self.case is Case.LOWER else _ASCII_UPPER)

    def name_key(self, stored: str) -> str:
        """Return what two stored names have in common if the engine takes them for one."""
        return stored if self.case_sensitive else ascii_lower(stored)
