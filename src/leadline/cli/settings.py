"""The optional leadline.toml, in the working folder or where LEADLINE_CONFIG points."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from leadline.core.errors import BadInput, NewerFormat

FORMAT_VERSION = 1
_KINDS: dict[str, tuple[Any, str]] = {
    "version": (int, "a number"),
    "sources": (list, "a list of texts"),
    "model": (str, "text"),
    "coder": (str, "text"),
    "policy": (str, "a path"),
    "role": (str, "text"),
    "memory": (str, "a path"),
    "dbt": (list, "a list of paths"),
    "read": (dict, "a table of texts"),
    "deadline": (int | float, "a number of seconds"),
    "model_timeout": (int | float, "a number of seconds"),
    "context_tokens": (int, "a whole number"),
    "temperature": (int | float, "a number"),
}


def settings_path() -> Path:
    return Path(os.environ.get("LEADLINE_CONFIG") or "leadline.toml").absolute()


def load_settings() -> dict[str, Any]:
    path = settings_path()
    if not os.environ.get("LEADLINE_CONFIG") and not path.exists():
        return {}
    try:
        return parse_settings(path.read_text(encoding="utf-8-sig"), path)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}.", remedy="Save it as UTF-8 TOML."
        ) from error


def parse_settings(text: str, path: Path) -> dict[str, Any]:
    """Return the file's settings, with its paths taken from its own folder."""
    settings = tomllib.loads(text)
    if isinstance(version := settings.get("version"), int) and version != FORMAT_VERSION:
        raise NewerFormat(path)
    for key, value in settings.items():
        _check(path, key, value)

    def located(text: str) -> str:
        return (
            text if text == "demo" or "://" in text else str(path.parent / Path(text).expanduser())
        )

    for key in settings.keys() & {"policy", "memory"}:
        settings[key] = located(settings[key])
    for key in settings.keys() & {"model", "coder"}:
        provider, _, name = settings[key].partition(":")
        if provider == "local" and name and (path.parent / name).exists():
            settings[key] = f"local:{path.parent / name}"
    for key in settings.keys() & {"sources", "dbt"}:
        settings[key] = list(map(located, settings[key]))
    settings["read"] = {key: str(value) for key, value in settings.get("read", {}).items()}
    return settings


def _check(path: Path, key: str, value: object) -> None:
    if key not in _KINDS:
        nearest = get_close_matches(key, _KINDS, n=1) or list(_KINDS)
        raise BadInput(f"{path} has an unknown key {key!r}.", remedy=f"Use {', '.join(nearest)}.")
    kind, described = _KINDS[key]
    items = value if isinstance(value, list) else []
    fits = isinstance(value, kind) and not isinstance(value, bool)
    if not fits or not all(isinstance(item, str) for item in items):
        raise BadInput(f"In {path}, {key} is {value!r}.", remedy=f"Make it {described}.")
