"""Rows that a table has twice. Only those whose id repeats are compared cell by cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.cells import Cells


def id_hash(row_id: str) -> str:
    """SQL for what `repeated_rows` takes. 0 stands for no id."""
    return f"case when {row_id} is null then 0 else hash({row_id}) end"


def repeated_rows(cells: Cells, row_ids: list[np.ndarray]) -> np.ndarray:
    """Positions of rows equal in every cell to an earlier one. `row_ids` holds the `id_hash` of all, in order."""
    ids = np.concatenate([np.zeros(0, np.uint64), *row_ids])
    ids.sort()
    repeated = pa.array(ids[1:][(ids[1:] == ids[:-1]) & (ids[1:] != 0)])
    if not len(repeated):
        return np.zeros(0, np.int64)
    query = f"select position, id_hash, {cells.row_digest()} as digest from batch"
    suspects, ids = [], np.concatenate(row_ids)
    for batch in cells.table.batches(cells.used, again=True):
        batch = batch.append_column("id_hash", pa.array(ids[batch["position"].to_numpy()]))
        batch = batch.filter(pc.is_in(batch["id_hash"], repeated))
        suspects.append(cells.over(batch, query).to_arrow_table())
    return (
        cells.database.register("batch", pa.concat_tables(suspects))
        .sql("select position from batch qualify position > min(position) over (partition by id_hash, digest)")
        .to_arrow_table()["position"]
        .to_numpy()
    )
