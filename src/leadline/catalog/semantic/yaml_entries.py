"""YAML whose mappings know their lines, so that a mistake can be pointed at."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from leadline.core.errors import BadInput

_MERGE = "tag:yaml.org,2002:merge"


class YamlEntry(dict[str, Any]):
    """A mapping in a file. Its getters raise BadInput with the line and a remedy."""

    file = ""
    line = 0
    lines: dict[str, int]

    def place(self, key: str = "") -> str:
        return f"{self.file}, line {self.lines.get(key, self.line)}"

    def mistake(self, key: str, problem: str, remedy: str) -> BadInput:
        return BadInput(f"{self.place(key)}: {problem}", remedy=remedy)

    def only(self, known: str) -> dict[str, Any]:
        """Return what is filled in. A mistyped key would silently change a figure, so it fails."""
        allowed = known.split()
        for key in self:
            if key not in allowed and key not in ("meta", "tags", "config"):
                raise self.mistake(key, f"`{key}` is unknown here.", _choices(str(key), allowed))
        return {key: self[key] for key in allowed if self.get(key) is not None}

    def text(self, key: str, default: str | None = None) -> str:
        value = default if self.get(key) is None else self[key]
        if value is None:
            raise self.mistake(key, f"`{key}` is missing.", f"Add `{key}: ...` to this entry.")
        if isinstance(value, dict | list):
            raise self.mistake(key, f"`{key}` is not text.", "Put its value in double quotes.")
        return str(value).strip()

    def choice(self, key: str, options: Collection[str], default: str | None = None) -> str:
        if (value := self.text(key, default).lower()) not in options:
            raise self.mistake(key, f"`{key}` cannot be {value!r}.", _choices(value, options))
        return value

    def entry(self, key: str, shorthand: str = "") -> "YamlEntry":
        """Return a nested mapping, which may be absent. Bare text stands for its `shorthand`."""
        return self._nested(key, self.get(key), shorthand)

    def entries(self, key: str, shorthand: str = "") -> list["YamlEntry"]:
        if not isinstance(values := self.get(key) or [], list):
            raise self.mistake(key, f"`{key}` is not a list.", "Begin each entry with `- `.")
        return [self._nested(key, value, shorthand) for value in values]

    def _nested(self, key: str, value: object, shorthand: str) -> "YamlEntry":
        if isinstance(value, YamlEntry):
            return value
        if value is not None and not (shorthand and isinstance(value, str | bool)):
            raise self.mistake(key, f"`{key}` has no keys.", "Write `key: value` lines under it.")
        entry = YamlEntry({} if value is None else {shorthand: value})
        entry.file, entry.line, entry.lines = self.file, self.lines.get(key, self.line), {}
        return entry


def _choices(written: str, options: Collection[str]) -> str:
    near = get_close_matches(written, options, 1)
    return f"Did you mean `{near[0]}`?" if near else f"Use one of: {', '.join(options)}."


def documents(path: Path, content: bytes) -> Iterator[YamlEntry]:
    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        def construct_entry(self, node: yaml.MappingNode) -> YamlEntry:
            keys = [key for key, _ in node.value if key.tag != _MERGE]
            entry = YamlEntry()
            entry.file, entry.line, entry.lines = str(path), node.start_mark.line + 1, {}
            for key in keys:
                if isinstance(key, yaml.MappingNode):
                    raise entry.mistake("", "`{{` begins a value.", "Put it in double quotes.")
                repeated = str(key.value) in entry.lines
                entry.lines[str(key.value)] = key.start_mark.line + 1
                if repeated:
                    raise entry.mistake(key.value, f"`{key.value}` is repeated.", "Keep one.")
            entry.update(self.construct_mapping(node, deep=True))
            return entry

    Loader.add_constructor("tag:yaml.org,2002:map", Loader.construct_entry)
    try:
        yield from (each for each in yaml.load_all(content, Loader) if isinstance(each, YamlEntry))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise BadInput(
            f"{path}, line {line}: this is not text in UTF-8.", remedy="Save the file as UTF-8."
        ) from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise BadInput(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: this is not valid YAML "
            f"({getattr(error, 'problem', error)}).",
            remedy="Indent with spaces, and put text that holds `: ` or `{{` in double quotes.",
        ) from error
