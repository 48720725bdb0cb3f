"""What may be read, what may reach a model, and how much work a question may cause."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Access:
    deny_tables: tuple[str, ...] = ()
    deny_columns: tuple[str, ...] = ()
    row_filters: Mapping[str, str] = field(default_factory=dict)
    allow_functions: tuple[str, ...] = ()
    may_be_absent: tuple[str, ...] = ()
    """Entries above that may match nothing, because their source is not always open."""

    @property
    def restricts(self) -> bool:
        return bool(self.deny_tables or self.deny_columns or self.row_filters)

    def allows_all_of(self, other: "Access") -> bool:
        """Say whether these rules are the same as others, or only drop restrictions of theirs."""
        return (
            set(self.deny_tables) <= set(other.deny_tables)
            and set(self.deny_columns) <= set(other.deny_columns)
            and self.row_filters.items() <= other.row_filters.items()
            and set(self.allow_functions) >= set(other.allow_functions)
        )


@dataclass(frozen=True, slots=True)
class Disclosure:
    max_cells: int = 2_000
    inline_rows: int = 20
    allow_search: bool = False
    """Whether the planner may send search terms to Wikipedia."""


@dataclass(frozen=True, slots=True)
class Limits:
    timeout_s: float = 30
    max_steps: int = 8
    max_tokens: int = 200_000
    """Prompt and reply tokens for one question."""
    max_scan_rows: int = 1_000_000_000
    """The most rows that a server may estimate for one query."""
    max_staged_rows: int = 20_000_000
    """The most rows that one table may bring to a join across sources."""
    max_scan_bytes: int = 50_000_000_000
    """What all the queries of one question may scan, on an engine that charges for it."""


@dataclass(frozen=True, slots=True)
class Storage:
    url: str = ""
    """`s3://bucket/prefix`, or empty for the local folder."""
    endpoint: str = ""
    region: str = ""
    link_ttl_s: int = 900
    retention_days: float = 30
    quota_mb: int = 10_240
    allow_hosts: tuple[str, ...] = ()
    """Hosts to which a shown link may point, besides the store's own."""
    trail_retention_days: float = math.inf


@dataclass(frozen=True, slots=True)
class Policy:
    """The rules in force for one role."""

    access: Access = field(default_factory=Access)
    disclosure: Disclosure = field(default_factory=Disclosure)
    limits: Limits = field(default_factory=Limits)
    storage: Storage = field(default_factory=Storage)
    role: str | None = None
