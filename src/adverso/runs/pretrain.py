"""`adverso pretrain`: an encoder from a store's training patients, for any number of later studies."""

from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.outputs import PathLike, whole_folder
from adverso.runs.encoder import train_encoder
from adverso.sources.ingest import open_data
from adverso.store.history import whole_histories


def pretrain(
    data: PathLike,
    out: PathLike,
    *,
    size: str | None = None,
    objective: str | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    force: bool = False,
) -> dict[str, Any]:
    """Pretrain on the whole histories of the `train` patients, write the encoder to `out`, and return a summary.

    After a kill, the same call resumes.
    """
    given = {"size": size, "objective": objective, "pretraining_epochs": epochs, "minutes": minutes}
    settings = TrajectorySettings.checked({key: value for key, value in given.items() if value is not None}, "pretrain")
    if not isinstance(seed, int) or seed < 0:
        raise AdversoError(f"pretrain: the seed {seed!r} can't be used. Give a whole number, 0 or more.")
    with open_data(data) as store:
        job = {"command": "pretrain", "store": store.id, "settings": settings.model_dump(), "seed": seed}
        with whole_folder(out, job=job, force=force, inputs=[data]) as draft:
            rows = whole_histories(store.subjects.filter(pc.field("split") == "train"))
            encoder = train_encoder(store, rows, settings, seed=seed, work=draft.work)
            encoder.save(draft.result)
    return {"encoder": str(Path(out)), **encoder.summary}
