import numpy as np
import pyarrow as pa
import pytest

from adverso.store.picking import picked
from adverso.store.staging import Staging


@pytest.mark.parametrize("type", [pa.int32(), pa.float64(), pa.timestamp("us"), pa.bool_(), pa.string()])
def test_picking_gives_what_arrow_gives(type):
    random = np.random.default_rng(0)
    column = pa.array(random.integers(0, 5, 100), mask=random.random(100) < 0.3).cast(type)
    for cut in (column, column[3:], pa.chunked_array([column[5:]]), pa.chunked_array([column[:11], column[13:]])):
        for count in (0, 1, 200):
            places = random.integers(0, len(cut), count)
            assert picked(cut, places).to_pylist() == cut.take(places).to_pylist()


def test_a_column_that_is_empty_in_some_batches_comes_back_whole(tmp_path):
    columns = pa.schema({"dose": pa.float64(), "row": pa.int64(), "word": pa.string()})
    staging = Staging(tmp_path, "rows", columns)
    staging.add(pa.table({"dose": [None] * 3, "row": [0, 1, 2], "word": [None] * 3}), np.array([2, 0, 2]))
    staging.add(pa.table({"dose": [0.5, None], "row": [3, 4], "word": [None] * 2}), np.array([2, 2]))
    expected = pa.table({"dose": [None, None, 0.5, None], "row": [0, 2, 3, 4], "word": [None] * 4}, columns)
    assert staging.piles == [0, 2] and staging.view(1) == columns.empty_table()
    assert staging.view(2) == expected
    assert staging.take(2) == expected and staging.piles == [0]
