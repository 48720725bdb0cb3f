import numpy as np
import pytest

from leadline.catalog.encoder import DIMENSIONS
from leadline.catalog.vectors import VectorStore


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def test_the_nearest_vectors_are_found_across_files_with_exact_cosines(tmp_path):
    chance = np.random.default_rng(0)
    vectors = unit(chance.normal(size=(4_000, DIMENSIONS)))
    for first in (0, 3_999):
        keys = range(first, 4_000 if first else 3_999)
        VectorStore(tmp_path).add(list(map(str, keys)), vectors[keys])
    store = VectorStore(tmp_path)
    store.reload()
    asked = unit(3 * vectors[17] + 2 * vectors[3_999] + 1.5 * vectors[250])

    nearest = store.nearest(asked, 3)

    assert list(nearest) == ["17", "3999", "250"]
    assert list(nearest.values()) == pytest.approx(vectors[[17, 3_999, 250]] @ asked)


def test_damaged_files_are_cleared_away(tmp_path):
    VectorStore(tmp_path).add(["kept"], unit(np.ones((1, DIMENSIONS))))
    (whole,) = tmp_path.iterdir()
    (tmp_path / "cut.npy").write_bytes(whole.read_bytes()[:200])
    np.save(tmp_path / "other.npy", np.zeros(3))
    store = VectorStore(tmp_path)
    store.reload()

    assert (len(store), list(tmp_path.iterdir())) == (1, [whole])
