"""Reads a policy file strictly, so that a typo is an error and never a silent allowance."""

import math
import tomllib
from collections.abc import Collection
from dataclasses import fields
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput
from leadline.core.policy import Access, Disclosure, Limits, Policy, Storage
from leadline.core.trail import Trail

VERSION = 1

_Table = dict[str, Any]
_SECTIONS: dict[str, Any] = {
    "access": Access,
    "disclosure": Disclosure,
    "limits": Limits,
    "storage": Storage,
}
_MAY_BE_ZERO = {"max_cells", "inline_rows"}
_WEEK_S = 7 * 24 * 3600
_MAXIMA = {"link_ttl_s": _WEEK_S, "timeout_s": _WEEK_S}


def load_policy(path: Path | None, role: str | None) -> Policy:
    """Return the rules for a role. Every role in the file is checked, whichever is asked for."""
    if path is None:
        if role is not None:
            raise BadInput(
                f"The role {role!r} needs a policy file.", remedy="Name one with --policy."
            )
        return Policy()
    base, roles = _read(path)
    if role is not None and role not in roles:
        raise BadInput(
            f"{path} has no role {role!r}.",
            remedy=f"Its roles are: {', '.join(roles)}." if roles else "It defines no roles.",
        )
    overrides = {} if role is None else roles[role]
    sections = {
        name: kind(**base.get(name, {}) | overrides.get(name, {}))
        for name, kind in _SECTIONS.items()
    }
    return Policy(**sections, role=role)


def is_unaffected(trail: Trail, policy: Policy, path: Path | None) -> bool:
    """Say whether no rule has tightened since a trail was made. That takes no source to tell."""
    if trail.setup.access is not None:
        return policy.access.allows_all_of(trail.setup.access)
    if not policy.access.restricts:
        return True
    if path is None or (str(path), policy.role) != (trail.setup.policy, trail.role):
        return False
    # It records no rules, but they were today's if the file is older. A copy can keep its mtime.
    changed = max(max(each.st_mtime, each.st_ctime) for each in (path.stat(), path.lstat()))
    return changed < datetime.fromisoformat(trail.created).timestamp()


def _read(path: Path) -> tuple[_Table, dict[str, _Table]]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(
            f"The policy {path} cannot be read: {error.strerror}.", remedy="Check the path."
        ) from error
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"The policy {path} is not valid TOML: {error}.",
            remedy="Correct it, and save it as UTF-8.",
        ) from error
    try:
        return _parse(document)
    except BadInput as error:
        raise BadInput(f"In the policy {path}, {error.problem}", remedy=error.remedy) from None


def _parse(document: _Table) -> tuple[_Table, dict[str, _Table]]:
    # First, since a later version may have keys that this one lacks.
    version = document.pop("version", VERSION)
    _require(type(version) is int, "version", "a whole number, without quotes")
    if version != VERSION:
        raise BadInput(
            f"version is {version}, and this Leadline reads version {VERSION}.",
            remedy="Upgrade Leadline, or correct the version.",
        )
    _check_keys(document, ["version", "roles", *_SECTIONS], "")
    roles = _as_table(document.pop("roles", {}), "roles")
    return _sections(document, ""), {
        name: _sections(_as_table(role, f"roles.{name}"), f"roles.{name}.")
        for name, role in roles.items()
    }


def _sections(document: _Table, prefix: str) -> _Table:
    _check_keys(document, _SECTIONS, prefix)
    sections = {}
    for name, section in document.items():
        where = f"{prefix}{name}"
        types = {field.name: field.type for field in fields(_SECTIONS[name])}
        _check_keys(_as_table(section, where), types, f"{where}.")
        sections[name] = {
            key: _value(value, types[key], f"{where}.{key}") for key, value in section.items()
        }
    return sections


def _check_keys(table: _Table, known: Collection[str], prefix: str) -> None:
    for key in table:
        if key in known:
            continue
        homes = [name for name, kind in _SECTIONS.items() if key in kind.__dataclass_fields__]
        if homes:
            remedy = f"It belongs under [{homes[0]}]."
        elif near := get_close_matches(key, list(known), n=1):
            remedy = f"Did you mean {near[0]}?"
        else:
            remedy = f"The keys here are: {', '.join(known)}."
        raise BadInput(f"the key {prefix}{key} is unknown.", remedy=remedy)


def _value(value: Any, kind: object, where: str) -> object:
    if kind in (int, float):
        return _number(value, kind is int, where)
    if kind is bool:
        _require(isinstance(value, bool), where, "true or false")
    elif kind is str:
        _require(isinstance(value, str), where, "text in quotes")
    elif kind == tuple[str, ...]:
        listed = isinstance(value, list) and all(map(_is_text, value))
        _require(listed, where, 'a list of names, as in ["a", "b"]')
        return tuple(entry.strip() for entry in value)
    else:
        return _filters(value, where)
    return value


def _number(value: Any, whole: bool, where: str) -> object:
    key = where.rpartition(".")[2]
    kinds, noun = ((int,), "a whole number") if whole else ((int, float), "a number")
    _require(type(value) in kinds and abs(value) < 2**63 and not math.isnan(value), where, noun)
    if key in _MAY_BE_ZERO:
        _require(value >= 0, where, "0 or more")
    else:
        _require(value > 0, where, "more than 0")
    if key in _MAXIMA:
        _require(value <= _MAXIMA[key], where, f"at most {_MAXIMA[key]}")
    return value


def _filters(value: Any, where: str) -> dict[str, str]:
    filters: dict[str, str] = {}
    for name, condition in _as_table(value, where).items():
        # TOML reads the unquoted key `shop.customers` as a table within a table.
        if isinstance(condition, dict) and condition:
            inner = _filters(condition, f"{where}.{name}")
            entries = {f"{name}.{rest}": text for rest, text in inner.items()}
        else:
            _require(_is_text(condition), f"{where}.{name}", "a SQL condition in quotes")
            entries = {name: condition}
        _require(filters.keys().isdisjoint(entries), f"{where}.{name}", "given once")
        filters |= entries
    return filters


def _as_table(value: Any, where: str) -> _Table:
    _require(isinstance(value, dict), where, "a table of keys")
    return dict(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _require(holds: bool, where: str, what: str) -> None:
    if not holds:
        raise BadInput(f"{where} must be {what}.", remedy="Correct it; see docs/security.md.")
