import tempfile
from itertools import pairwise

import numpy as np
import pytest

from adverso import scratch
from adverso.errors import AdversoError


@pytest.mark.parametrize("room", [0, 100, 10**6])
def test_arrays_come_back_as_they_were_put(room, monkeypatch):
    monkeypatch.setattr(scratch, "BYTES_IN_MEMORY", room)
    table = np.arange(60, dtype=np.float32).reshape(12, 5)
    arrays = [np.arange(9), table, table.T, table[:0], np.arange(7) % 2 == 0]
    shelf = scratch.Shelf()
    for array, stored in [(array, shelf.put(array)) for array in arrays]:
        for start, stop in [(0, None), (2, 4), (3, 99), (4, 4)]:
            np.testing.assert_array_equal(stored.read(start, stop), array[start:stop], strict=True)


@pytest.mark.parametrize("room", [0, 10**6])
def test_ragged_rows_are_taken_in_any_order_from_any_parts(room, monkeypatch):
    monkeypatch.setattr(scratch, "BYTES_IN_MEMORY", room)
    random = np.random.default_rng(0)
    rows = [random.normal(size=(length, 2)) for length in random.integers(0, 4, 40)]
    ragged = scratch.RaggedRows(len(rows))
    for part in np.split(random.permutation(40), [0, 1, 15]):
        joined = np.concatenate([np.zeros((0, 2)), *(rows[row] for row in part)])
        ragged.add(part, np.array([len(rows[row]) for row in part], int), [joined, joined[:, 0]])
    for wanted in [np.arange(40), np.zeros(0, int), np.array([7]), random.integers(0, 40, 100)]:
        offsets, (both, first) = ragged.take(wanted)
        assert [both[a:b].tolist() for a, b in pairwise(offsets)] == [rows[row].tolist() for row in wanted]
        assert first.tolist() == both[:, 0].tolist()


def test_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(AdversoError, match=r"gone.*TMPDIR"):
        scratch.Shelf().put(np.arange(3))
