"""Finds the files of a folder that are parts of one table, such as a file for each month."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

from leadline.core.kinds import ColumnKind
from leadline.core.notes import Note
from leadline.core.tables import Table
from leadline.sources.files.contents import Contents, FileProfile
from leadline.sources.files.dates import is_month
from leadline.sources.files.formats import stem_of

_WORD = re.compile(r"[^\W\d_]+")
_PIECE = re.compile(r"[^\W_]+|[\W_]+")


@dataclass(frozen=True, slots=True)
class Member:
    path: PurePosixPath
    """Within the folder."""
    contents: Contents
    table: Table

    @property
    def profile(self) -> FileProfile:
        return self.contents.profiles[self.table.id]

    @property
    def notes(self) -> Sequence[Note]:
        return self.contents.notes.get(self.table.id, ())

    @property
    def names(self) -> frozenset[str]:
        return frozenset(map(str.casefold, self.profile.names))

    @property
    def folder(self) -> str:
        """Folders named after years or months count as one."""
        return "/".join(" ".join(_words(part)) for part in self.path.parts[:-1])


_Groups = dict[tuple[str, frozenset[str]], list[Member]]


def find_families(files: Mapping[str, Contents]) -> list[list[Member]]:
    """Group tables that have the same columns, and whose files belong together by their names."""
    members = [
        Member(PurePosixPath(key), contents, table)
        for key, contents in files.items()
        for table in contents.tables
        if table.id in contents.profiles and not _is_a_key(table, contents)
    ]
    in_folder = Counter({member.path: member.folder for member in members}.values())
    by_folder: _Groups = defaultdict(list)
    by_name: _Groups = defaultdict(list)
    for member, names in _with_shared_names(members):
        by_folder[member.folder, names].append(member)
    families = []
    for (folder, names), group in by_folder.items():
        paths = {member.path for member in group}
        if len(paths) > 1 and (2 * len(paths) > in_folder[folder] or _are_named_alike(paths)):
            families.append(group)
        elif len(paths) == 1:
            # north/sales.csv and south/sales.csv
            by_name[group[0].path.name, names] += group
    return families + [g for g in by_name.values() if len({member.path for member in g}) > 1]


def family_name(family: Sequence[Member]) -> str:
    """Name it after what its members' names begin and end with."""
    names = [_PIECE.findall(member.table.id.split(".")[1]) for member in family]
    start = _common(names)
    end = _common([name[len(start) :][::-1] for name in names])[::-1]
    parts = ["".join(part).strip(" _-") for part in (start, end)]
    if not any(parts):  # sales2023 and sales2024
        parts = ["".join(_common(["".join(name) for name in names])).rstrip("0123456789")]
    name = "_".join(filter(_WORD.search, parts))
    return f"{name}_all" if name else "all_files"


def _is_a_key(table: Table, contents: Contents) -> bool:
    """Whether it is a sheet of words beside others, such as a list of the workbook's contents."""
    return len(contents.profiles) > 1 and all(c.kind is ColumnKind.TEXT for c in table.columns)


def _common(names: Sequence[Sequence[str]]) -> list[str]:
    """Return the items that they all begin with."""
    alike = takewhile(lambda items: len(set(items)) == 1, zip(*names, strict=False))
    return [items[0] for items in alike]


def _words(name: str) -> list[str]:
    return [word for word in _WORD.findall(name.casefold()) if not is_month(word)]


def _are_named_alike(paths: Iterable[PurePosixPath]) -> bool:
    """Whether they differ only in numbers and months, or several share a first or last word."""
    names = [_words(stem_of(path)) for path in paths]
    if len(names) == 2:
        return names[0] == names[1]
    return any(
        len({tuple(name[end]) for name in names}) == 1 for end in (slice(1), slice(-1, None))
    )


def _with_shared_names(members: Sequence[Member]) -> Iterator[tuple[Member, frozenset[str]]]:
    """Pair each with its columns, or with those of its series if some files have a few more."""
    series = defaultdict(list)
    for member in members:
        sheet = member.table.id.split(".")[2:]
        series[member.folder, *_words(stem_of(member.path)), "", *sheet].append(member)
    for group in series.values():
        every = frozenset().union(*(member.names for member in group))
        shared = every.intersection(*(member.names for member in group))
        for member in group:
            yield member, every if 3 * len(shared) >= 2 * len(every) else member.names
