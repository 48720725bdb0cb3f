"""Execution match, as Spider's test-suite evaluator and BIRD's script define it."""

import re
import sqlite3
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from leadline.core.deadline import Deadline

Row = tuple[object, ...]

SPIDER_TIMEOUT_S = 60.0
BIRD_TIMEOUT_S = 30.0
_STEPS_BETWEEN_CHECKS = 20_000
_LONGEST_VALUE_BYTES = 100_000_000
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_QUOTED_OR_DISTINCT = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`|\[[^]]*])|\bdistinct\b""", re.I)
_FAILURES = (sqlite3.Error, UnicodeError)


def spider_match(
    database: Path, gold: str, predicted: str, *, timeout_s: float = SPIDER_TIMEOUT_S
) -> bool:
    """Say whether the results agree, but for DISTINCT, column order and unasked-for row order."""
    gold, predicted = _tidied(gold), _tidied(predicted)
    try:
        with _rows(database, gold, timeout_s) as rows:
            expected = list(rows)
        with _rows(database, predicted, timeout_s) as rows:
            found = list(islice(rows, len(expected) + 1))
    except _FAILURES:
        return False
    return same_result(expected, found, ordered="order by" in gold.lower())


def bird_match(
    database: Path, gold: str, predicted: str, *, timeout_s: float = BIRD_TIMEOUT_S
) -> bool:
    """Say whether the two queries return the same set of rows."""
    try:
        with _rows(database, gold, timeout_s) as rows:
            expected = set(rows)
        unseen = set(expected)
        with _rows(database, predicted, timeout_s) as rows:
            for row in rows:
                if row not in expected:
                    return False
                unseen.discard(row)
    except _FAILURES:
        return False
    return not unseen


def speed_ratio(database: Path, gold: str, predicted: str, rounds: int) -> float:
    """Return the mean of gold time over predicted time, without outliers. 0 if a run fails."""
    try:
        ratios = [_seconds(database, gold) / _seconds(database, predicted) for _ in range(rounds)]
    except _FAILURES:
        return 0.0
    mean, spread = statistics.fmean(ratios), statistics.pstdev(ratios)
    return statistics.fmean([each for each in ratios if abs(each - mean) < 3 * spread] or ratios)


def same_result(expected: Sequence[Row], found: Sequence[Row], *, ordered: bool) -> bool:
    """Say whether some order of the found columns gives the expected rows."""
    if len(expected) != len(found):
        return False
    if not expected:
        return True
    if len(expected[0]) != len(found[0]):
        return False
    collect = list if ordered else set
    if collect(map(_sorted_cells, expected)) != collect(map(_sorted_cells, found)):
        return False
    return _permutation_exists(expected, found, (), ordered)


def _permutation_exists(
    expected: Sequence[Row], found: Sequence[Row], chosen: tuple[int, ...], ordered: bool
) -> bool:
    """Extend a choice of columns only while the rows agree on it, which keeps wide results fast."""
    collect = list if ordered else Counter
    so_far = collect(tuple(row[index] for index in chosen) for row in found)
    if so_far != collect(row[: len(chosen)] for row in expected):
        return False
    unused = {
        tuple(row[index] for row in found): index
        for index in range(len(found[0]))
        if index not in chosen
    }
    return not unused or any(
        _permutation_exists(expected, found, (*chosen, index), ordered) for index in unused.values()
    )


def _sorted_cells(row: Row) -> Row:
    return tuple(sorted(row, key=lambda cell: f"{cell}{type(cell)}"))


def _tidied(sql: str) -> str:
    for sign in "><!":
        sql = sql.replace(f"{sign} =", f"{sign}=")
    sql = re.sub(r"YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)", "2020", sql, flags=re.I)
    return _QUOTED_OR_DISTINCT.sub(lambda found: found[1] or "", sql)


def _seconds(database: Path, sql: str) -> float:
    started = time.perf_counter()
    with _rows(database, sql, BIRD_TIMEOUT_S) as rows:
        for _ in rows:
            pass
    return time.perf_counter() - started


@contextmanager
def _rows(database: Path, sql: str, timeout_s: float) -> Iterator[Iterator[Row]]:
    address = f"{database.resolve().as_uri()}?mode=ro"
    deadline = Deadline(timeout_s)
    with closing(sqlite3.connect(address, uri=True)) as connection:
        # Among several sources, a table is named after its database.
        if database.stem.lower() not in ("main", "temp"):
            connection.execute("ATTACH ? AS ?", (address, database.stem))
        connection.text_factory = lambda raw: raw.decode(errors="ignore")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE_BYTES)
        connection.set_progress_handler(lambda: deadline.over, _STEPS_BETWEEN_CHECKS)
        connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
        )
        try:
            cursor = connection.execute(sql)
            if cursor.description is None:
                raise sqlite3.ProgrammingError("not a query")
            yield cursor
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT and not deadline.over:
                # Ctrl-C is raised inside the progress handler, where sqlite3 swallows it.
                raise KeyboardInterrupt from None
            raise
