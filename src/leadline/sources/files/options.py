"""The settings that `--read KEY=VALUE` passes to the file readers."""

import codecs
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from leadline.core.errors import BadInput

_ACCEPTED = {
    "credits": ("positive|negative", "positive or negative"),
    "dates": ("dmy|mdy|ymd", "dmy, mdy or ymd"),
    "decimal": ("point|comma", "point or comma"),
    "delimiter": (r'tab|[^\w"\r\n]', "one character, or tab"),
    "durations": ("hours|minutes", "hours or minutes"),
    "encoding": (r"[\w-]+", "a name such as utf-8 or cp1252"),
    "header": (r"none|[1-9]\d{0,6}(-[1-9]\d{0,6})?", "a row number, a span such as 3-4, or none"),
    "labels": ("fill|keep", "fill or keep"),
    "notes": ("apart|keep", "apart or keep"),
    "totals": ("apart|keep", "apart or keep"),
    "type": ("text|number|date|duration", "text, number, date or duration"),
}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Checked settings, seen from one place: a file, a sheet in it, a column in that."""

    settings: Mapping[tuple[str, str], str]
    """Values by scope and setting. The empty scope covers everything."""
    place: tuple[str, ...] = ()

    @classmethod
    def parse(cls, options: Mapping[str, str]) -> "ReadOptions":
        settings = {}
        for key, given in options.items():
            scope, _, setting = key.strip().casefold().rpartition(".")
            settings[scope, setting] = _checked(key, setting, str(given).lower())
        return cls(settings)

    def within(self, *names: str) -> "ReadOptions":
        return ReadOptions(self.settings, self.place + tuple(n.casefold() for n in names if n))

    def overriding(self, settings: Mapping[tuple[str, str], str]) -> "ReadOptions":
        """Put these settings in place of any that were given for the same thing, in any scope."""
        replaced = {setting for _, setting in settings}
        kept = {key: value for key, value in self.settings.items() if key[1] not in replaced}
        return ReadOptions({**kept, **settings}, self.place)

    def get(self, setting: str) -> str:
        """Return the value whose scope names this place most closely, or an empty string."""
        if not self.settings:
            return ""
        for size in range(len(self.place), -1, -1):
            for parts in reversed(list(combinations(self.place, size))):
                if value := self.settings.get((".".join(parts), setting)):
                    return value
        return ""


def flag(scope: str, setting: str, value: str) -> str:
    """Spell a setting as it would be typed in a shell."""
    return "--read " + shlex.quote(f"{scope}.{setting}={value}" if scope else f"{setting}={value}")


def _checked(key: str, setting: str, value: str) -> str:
    if setting not in _ACCEPTED:
        raise BadInput(
            f"--read has no setting {key!r}.",
            remedy=f"Use one of {', '.join(_ACCEPTED)}, alone or as FILE.KEY or COLUMN.KEY.",
        )
    pattern, wanted = _ACCEPTED[setting]
    if not re.fullmatch(pattern, value) or (setting == "encoding" and not _is_encoding(value)):
        raise BadInput(f"--read {key} cannot be {value!r}.", remedy=f"Give {wanted}.")
    return value


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(codecs.lookup(name).name)
    except (LookupError, UnicodeError):
        return False
    return True
