"""Risks for rows, as the table that users get."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from adverso.runs.predictor import Predictor

LABELLED_COLUMNS = [
    "task",
    "model",
    "selected",
    "split",
    "subject_id",
    "prediction_time",
    "label",
    "weight",
    "predicted",
    "probability",
]


def prediction_table(rows: pa.Table, risks: Mapping[str, np.ndarray], predictor: Predictor, selected: str) -> pa.Table:
    """`rows`, which start with their task, once for each model, with its risk and whether that raises an alert."""
    tables = []
    for name, risk in risks.items():
        alerts = risk >= np.float32(predictor.candidates[name].threshold)
        table = rows.add_column(1, "model", pa.repeat(name, len(risk)))
        table = table.add_column(2, "selected", pa.repeat(name == selected, len(risk)))
        tables.append(table.append_column("predicted", [alerts.astype(np.int8)]).append_column("probability", [risk]))
    return pa.concat_tables(tables)
