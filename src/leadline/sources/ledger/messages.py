"""The plain values that pass between Leadline and the process that runs Beancount."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from leadline.core.notes import Note
from leadline.sources.ledger import files

if TYPE_CHECKING:
    import pyarrow as pa

PLUGINS_VARIABLE = "LEADLINE_LEDGER_PLUGINS"
MIXED_ORDER = Note(
    "mixed_currencies",
    "The order compares amounts in different currencies, so it is no ranking by value.",
    "warning",
)


@dataclass(frozen=True, slots=True)
class Version:
    """A ledger at one moment. Equal versions load to equal entries."""

    main: Path
    digest: str
    trusted_plugins: tuple[str, ...]
    today: date
    """A price that is dated later is not yet the latest."""

    @classmethod
    def current(cls, main: Path) -> Version:
        trusted = os.environ.get(PLUGINS_VARIABLE, "").replace(",", " ").split()
        return cls(main, files.digest(main), tuple(trusted), date.today())


@dataclass(frozen=True, slots=True)
class Tabulated:
    tables: Mapping[str, pa.Table]
    targets: tuple[str, ...]
    """The currencies to which amounts were converted."""
    notes: tuple[Note, ...]
    """Their tables are named without the source; with none, they concern every table."""


@dataclass(frozen=True, slots=True)
class Addition:
    """An entry that the whole ledger loaded with, ready to be appended to one of its files."""

    version: Version
    path: Path
    before: bytes
    added: bytes
    warnings: tuple[str, ...]
