"""Embeddings on disk, keyed by what they embed, so that none is computed twice."""

import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leadline.catalog.encoder import DIMENSIONS, Vectors
from leadline.core.errors import StorageFailed
from leadline.core.folders import drafted, private_folder

LONGEST_KEY_BYTES = 32
_KEY = np.dtype(f"S{LONGEST_KEY_BYTES}")
_ROW = np.dtype([("key", _KEY), ("vector", np.float32, DIMENSIONS)])
_SHORTLIST = 10
"""Rows compared exactly for each one wanted. That finds 93% of the nearest 40 among 38,000."""


class _Block:
    """One file's rows, sorted by key."""

    def __init__(self, rows: NDArray[np.void]) -> None:
        self.keys: NDArray[np.bytes_] = np.array(rows["key"])
        self.vectors: Vectors = np.asarray(rows["vector"])

    def nearest(self, vector: Vectors, count: int) -> Iterator[tuple[str, float]]:
        """Shortlist by the signs alone, which are 32 times smaller, and then compare exactly."""
        differing = np.zeros(len(self.keys), np.uint16)
        for theirs, ours in zip(self._signs, _signs(vector[None]), strict=True):
            differing += np.bitwise_count(theirs ^ ours)
        shortlist = _smallest(differing, _SHORTLIST * count)
        cosines = self.vectors[shortlist] @ vector
        best = _smallest(-cosines, count)
        keys = map(bytes.decode, self.keys[shortlist[best]].tolist())
        return zip(keys, cosines[best].tolist(), strict=True)

    @cached_property
    def _signs(self) -> NDArray[np.uint64]:
        return _signs(self.vectors)


class VectorStore:
    """A folder of immutable, memory-mapped files. Any process may add one at any time."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._blocks: dict[str, _Block] = {}

    def __len__(self) -> int:
        return sum(len(block.keys) for block in self._blocks.values())

    def reload(self) -> None:
        """Pick up what other processes have written."""
        if self._folder is None:
            return
        blocks = {}
        for path in self._folder.glob("[!.]*.npy"):
            # A file that was just merged away, or is damaged, only means vectors to make again.
            with suppress(OSError):
                try:
                    blocks[path.name] = self._blocks.get(path.name) or _Block(np.load(path, "r"))
                except (ValueError, EOFError, IndexError):
                    path.unlink()
        self._blocks = blocks

    def missing(self, keys: Iterable[str]) -> list[str]:
        wanted = _encoded(keys)
        for block in self._blocks.values():
            wanted = wanted[~np.isin(wanted, block.keys)]
        return [key.decode() for key in wanted.tolist()]

    def get(self, keys: Iterable[str]) -> Vectors:
        """Return one row for each key: zeros, where there is no vector."""
        wanted = _encoded(keys)
        vectors = np.zeros((len(wanted), DIMENSIONS), np.float32)
        for block in self._blocks.values():
            at = np.minimum(np.searchsorted(block.keys, wanted), len(block.keys) - 1)
            found = block.keys[at] == wanted
            vectors[found] = block.vectors[at[found]]
        return vectors

    def nearest(self, vector: Vectors, count: int) -> dict[str, float]:
        """Return the keys with the highest cosines, highest first."""
        found = {pair for block in self._blocks.values() for pair in block.nearest(vector, count)}
        return dict(sorted(found, key=lambda pair: (-pair[1], pair[0]))[:count])

    def add(self, keys: Sequence[str], vectors: Vectors) -> None:
        encoded = _encoded(keys)
        order = np.argsort(encoded)
        rows = np.empty(len(keys), _ROW)
        rows["key"], rows["vector"] = encoded[order], vectors[order]
        name = f"{secrets.token_hex(8)}.npy"
        if self._folder is not None:
            _save(rows, self._folder / name)
        self._blocks = {**self._blocks, name: _Block(rows)}

    def compact(self, keep: Collection[str]) -> None:
        """Merge the files into one, without the vectors of texts that are gone."""
        merged = self._blocks
        keys = list(set(keep).difference(self.missing(keep)))
        if len(merged) <= 1 and len(self) == len(keys):
            return
        if keys:
            self.add(keys, self.get(keys))
        self._blocks = {name: block for name, block in self._blocks.items() if name not in merged}
        if self._folder is not None:
            for name in merged:
                (self._folder / name).unlink(missing_ok=True)


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    """Pack each vector's signs into one column."""
    return np.ascontiguousarray(np.packbits(vectors > 0, axis=1).view(np.uint64).T)


def _smallest(values: NDArray[np.number], count: int) -> NDArray[np.intp]:
    return np.argpartition(values, min(count, len(values) - 1))[:count]


def _encoded(keys: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([key.encode() for key in keys], _KEY)


def _save(rows: NDArray[np.void], path: Path) -> None:
    try:
        private_folder(path.parent)
        with drafted(path) as draft:
            np.save(draft, rows)
    except OSError as error:
        raise StorageFailed(
            f"Embeddings cannot be written: {error}",
            remedy=f"Check that {path.parent} is writable and has room.",
        ) from error
