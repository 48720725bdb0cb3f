from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from leadline.core.errors import BadInput
from leadline.sources.files import FrameSource
from tests.support.files import Loaded

DATA = {"code": ["007", "008"], "paid": [Decimal("0.10"), None]}


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_frames_keep_their_types(make):
    loaded = Loaded(FrameSource(make(DATA), name="my.data"))
    assert loaded.ids == ["my_data"]
    assert loaded.rows() == loaded.rows() == [("007", Decimal("0.10")), ("008", None)]


def test_an_index_is_a_column_only_if_it_means_something():
    frame = pd.DataFrame({"city": ["Oslo", "Rome", "Oslo"], "n": [1, 2, 3]})
    summed = Loaded(FrameSource(frame.groupby("city").agg({"n": ["sum"]}), name="t"))
    assert (summed.names(), summed.rows()) == (["city", "n sum"], [("Oslo", 4), ("Rome", 2)])
    assert Loaded(FrameSource(frame[frame.n > 1], name="t")).names() == ["city", "n"]


def test_mixed_cells_and_repeated_names():
    loaded = Loaded(FrameSource(pd.DataFrame([[1, 1], ["x", 2]], columns=["a", "A"]), name="t"))
    assert (loaded.names(), loaded.rows()) == (["a", "A_2"], [("1", 1), ("x", 2)])


def test_other_objects_are_refused():
    with pytest.raises(BadInput, match="cannot be read as a table"):
        FrameSource(42, name="t")
