"""Adds to the text of leadline.toml. Its comments and values stay, and no secret gets in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from leadline.cli.settings import parse_settings
from leadline.core.errors import BadInput
from leadline.sources.servers import redacted

_PATHS = ("sources", "dbt", "policy", "memory")
_FILE_URLS = ("sqlite:///", "duckdb:///")


def with_settings(text: str, path: Path, wanted: Mapping[str, Any]) -> str:
    """Return the text with `wanted` added. Raises BadInput where the file says otherwise."""
    document: Any = tomlkit.parse(text)
    saved = parse_settings(text, path)

    def meaning(key: str, value: object) -> Any:
        return parse_settings(tomlkit.dumps({key: value}), path)[key]

    for key, given in wanted.items():
        if isinstance(given, list):
            known = set(map(redacted, saved.get(key, [])))
            for item in (_written(key, each, path) for each in given):
                if (meant := redacted(meaning(key, [item])[0])) not in known:
                    document.setdefault(key, []).append(item)
                    known.add(meant)
        elif isinstance(given, dict):
            for name, value in given.items():
                if saved[key].get(name, value) != value:
                    raise _differs(path, f"{key}.{name}", saved[key][name])
                document.setdefault(key, {}).setdefault(name, value)
        elif key not in saved:
            document[key] = _written(key, given, path)
        elif meaning(key, _written(key, given, path)) != saved[key]:
            raise _differs(path, key, document[key])
    return tomlkit.dumps(document)


def _written(key: str, value: object, path: Path) -> Any:
    """Spell an option's value so that it means the same in the file."""
    if isinstance(value, str) and value.startswith("local:") and Path(value[6:]).exists():
        return f"local:{_located(value[6:], path)}"
    if key not in _PATHS or value == "demo":
        return value
    text = str(value)
    if text.startswith(_FILE_URLS):
        return _located(text.partition(":///")[2], path)
    return redacted(text) if "://" in text else _located(text, path)


def _located(text: str, path: Path) -> str:
    """Paths in the file count from its folder, which LEADLINE_CONFIG may put elsewhere."""
    return text if path.parent == Path.cwd() else str(Path(text).expanduser().absolute())


def _differs(path: Path, key: str, value: object) -> BadInput:
    return BadInput(
        f"{path.name} already sets {key} to {value}.",
        remedy="init only adds to that file. To change the setting, edit it.",
    )
