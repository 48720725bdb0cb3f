"""From what a person names to open sources. Each kind's module is imported only if it is needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TypeGuard

from leadline.core.errors import BadInput
from leadline.core.progress import SILENT, Progress
from leadline.core.source import Source
from leadline.core.tables import distinct_names, table_id
from leadline.sources.sqlite_file import is_sqlite

_SQLITE_SUFFIXES = frozenset({".db", ".db3", ".s3db", ".sl3", ".sqlite", ".sqlite3"})
_DUCKDB_SUFFIXES = frozenset({".ddb", ".duckdb"})
_LEDGER_SUFFIXES = frozenset({".bean", ".beancount"})
_DUCKDB_MAGIC = b"DUCK"
_DUCKDB_MAGIC_AT = 8
_FRAME_METHODS = ("__arrow_c_stream__", "__arrow_c_array__", "__dataframe__", "collect_schema")
_SOURCE_MEMBERS = ("name", "dialect", "location", "fingerprint", "tables", "run")
_SQLITE_URL = "sqlite:///"
_DUCKDB_URL = "duckdb:///"


@dataclass(frozen=True, slots=True)
class Reopened:
    """One source that was open before, by the name and the location that it had."""

    name: str
    location: str


@dataclass(frozen=True, slots=True)
class _Wanted:
    """A source that has been recognised, and waits for its final name."""

    name: str
    identity: object
    open: Callable[..., Source]


def open_sources(
    specs: Sequence[object],
    *,
    home: Path,
    progress: Progress = SILENT,
    read_options: Mapping[str, str] = MappingProxyType({}),
) -> list[Source]:
    """Open each spec under a name of its own. Raises BadInput, and then leaves nothing open.

    A spec is a Source, `demo`, a path, a URL, a data frame, or a mapping of names to frames,
    paths or URLs. A spec that is given twice is opened once.
    """
    recognise = _Recogniser(home, progress, read_options)
    ready = [spec for spec in specs if _is_source(spec)]
    if len({source.name.casefold() for source in ready}) < len(ready):
        raise BadInput("Two of the sources have the same name.", remedy="Rename one of them.")
    found = (one for spec in specs if not _is_source(spec) for one in recognise(spec))
    wanted = list({one.identity: one for one in found}.values())
    names = distinct_names([*(s.name for s in ready), *(table_id(one.name) for one in wanted)])
    sources = list(ready)
    with ExitStack() as opened:
        for one, name in zip(wanted, names[len(ready) :], strict=True):
            sources.append(one.open(name=name))
            opened.callback(sources[-1].close)
        opened.pop_all()
    return sources


def idle_options(read_options: Mapping[str, str], sources: Iterable[Source]) -> Iterator[str]:
    """Point out each read option that is mistyped, or that names nothing in the open files."""
    if not read_options:
        return
    from leadline.sources.files import FileSource
    from leadline.sources.files.options import ReadOptions

    files = [source for source in sources if isinstance(source, FileSource)]
    for key, value in read_options.items():
        try:
            option = ReadOptions.parse({key: value})
        except BadInput as error:
            yield str(error)
            continue
        if files and "." in key and not any(file.is_reached_by(option) for file in files):
            yield f"--read {key} has no effect: no open file, sheet or column has that name."


@dataclass(frozen=True, slots=True)
class _Recogniser:
    home: Path
    progress: Progress
    options: Mapping[str, str]

    def __call__(self, spec: object) -> Iterator[_Wanted]:
        if isinstance(spec, str):
            yield from self._text(spec)
        elif isinstance(spec, os.PathLike):
            yield from self._path(Path(spec))
        elif isinstance(spec, Reopened):
            # A folder's own files come first. Its databases were sources of their own.
            yield replace(next(self(spec.location)), name=spec.name, identity=spec)
        elif isinstance(spec, Mapping):
            for name, part in spec.items():
                for one in self(part):
                    yield _Wanted(str(name), (name, one.identity), one.open)
        elif any(hasattr(type(spec), method) for method in _FRAME_METHODS):
            from leadline.sources.files import FrameSource

            yield _Wanted("data", id(spec), partial(FrameSource, spec))
        else:
            raise BadInput(
                f"A value of type {type(spec).__name__} is not a source.",
                remedy="Pass a path, a URL, a data frame, or a mapping of names to data frames.",
            )

    def _text(self, spec: str) -> Iterator[_Wanted]:
        if not spec.strip():
            raise BadInput("A source's name is empty.", remedy="Name a file, a URL or `demo`.")
        if spec == "demo":
            from leadline.sources.demo import demo_database

            yield _Wanted("demo", spec, _sqlite(demo_database(self.home)))
        elif spec.startswith((_SQLITE_URL, _DUCKDB_URL)):
            yield from self._path(Path(spec.partition(":///")[2]))
        elif "://" in spec:
            from leadline.sources.servers import open_server

            # A server connects on first use, so asking it for its own name costs nothing.
            unnamed = open_server(spec, name=None)
            unnamed.close()
            yield _Wanted(unnamed.name, spec, partial(_server, spec, unnamed.name))
        else:
            yield from self._path(Path(spec))

    def _path(self, given: Path) -> list[_Wanted]:
        try:
            path = given.expanduser().absolute()
            if path.is_dir():
                return list(self._folder(path.resolve()))
            if not path.exists():
                raise _missing(given)
            if not path.is_file():
                raise BadInput(f"{given} is not a regular file.", remedy="Save it to a file first.")
            return [_Wanted(path.stem, path.resolve(), self._special(path) or self._plain(path))]
        except (OSError, RuntimeError) as error:
            raise BadInput(
                f"Cannot read {given}: {error}.", remedy="Check the path and its permissions."
            ) from error

    def _folder(self, folder: Path) -> Iterator[_Wanted]:
        """Yield the folder's databases and ledgers, and its other files as one more source."""
        from leadline.sources.files import holds_data

        files = [p for p in sorted(folder.iterdir()) if p.is_file() and p.name[0] != "."]
        parts = _included_ledgers(files)
        found = [
            _Wanted(path.stem, path.resolve(), opener)
            for path in files
            if path not in parts and os.access(path, os.R_OK) and (opener := self._database(path))
        ]
        if not found or holds_data(folder):
            yield _Wanted(folder.name or "data", folder, self._plain(folder))
        yield from found

    def _database(self, path: Path) -> Callable[..., Source] | None:
        if is_sqlite(path):
            return _sqlite(path)
        if _is_duckdb(path):
            from leadline.sources.duckdb_source import DuckDBSource

            return partial(DuckDBSource, path)
        if path.suffix.lower() in _LEDGER_SUFFIXES:
            from leadline.sources.ledger import LedgerSource

            return partial(LedgerSource, path, home=self.home, progress=self.progress)
        return None

    def _special(self, path: Path) -> Callable[..., Source] | None:
        if opener := self._database(path):
            return opener
        if path.suffix.lower() in _SQLITE_SUFFIXES | _DUCKDB_SUFFIXES:
            state = "damaged, encrypted or of another kind" if path.stat().st_size else "empty"
            raise BadInput(
                f"{path} is not a SQLite or DuckDB database: the file is {state}.",
                remedy="Check the path, or restore the file from a backup.",
            )
        from leadline.sources.export import CatalogExport, is_catalog_export

        return partial(CatalogExport, path) if is_catalog_export(path) else None

    def _plain(self, path: Path) -> Callable[..., Source]:
        from leadline.sources.files import FileSource

        return partial(
            FileSource, path, home=self.home, progress=self.progress, options=self.options
        )


def _is_source(spec: object) -> TypeGuard[Source]:
    # A data frame offers its columns as attributes, so the methods are sought on the class.
    return hasattr(type(spec), "fingerprint") and all(hasattr(spec, m) for m in _SOURCE_MEMBERS)


def _is_duckdb(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(_DUCKDB_MAGIC_AT + 12)
    # The version that follows has zero bytes, unlike a text file that mentions a DUCK.
    return header[_DUCKDB_MAGIC_AT:].startswith(_DUCKDB_MAGIC) and header.endswith(b"\0\0\0\0")


def _sqlite(path: Path) -> Callable[..., Source]:
    from leadline.sources.sqlite import SQLiteSource

    return partial(SQLiteSource, path)


def _server(url: str, own_name: str, *, name: str) -> Source:
    from leadline.sources.servers import open_server

    return open_server(url, name=None if name == own_name else name)


def _included_ledgers(files: Sequence[Path]) -> set[Path]:
    """Return the ledger files that are only parts of another."""
    ledgers = [path for path in files if path.suffix.lower() in _LEDGER_SUFFIXES]
    if len(ledgers) < 2:
        return set()
    from leadline.sources.ledger.files import included

    return {part for ledger in ledgers for part in included(ledger)}


def _missing(path: Path) -> BadInput:
    nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
    close = get_close_matches(path.name, nearby, n=1, cutoff=0.75)
    return BadInput(
        f"There is no file or folder named {path}.",
        remedy=f"Did you mean {path.with_name(close[0])}?"
        if close
        else "Name a file, a folder, a URL such as postgresql://host/database, or `demo`.",
    )
