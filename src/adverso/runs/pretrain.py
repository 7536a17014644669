"""`adverso pretrain`: an encoder from a store's training patients, for any number of later studies."""

from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from adverso.cluster import on_cluster
from adverso.errors import AdversoError
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.outputs import PathLike, whole_folder
from adverso.runs.encoder import Encoder, train_encoder
from adverso.sources.ingest import open_data
from adverso.store.history import whole_histories


def pretrain(
    data: PathLike,
    out: PathLike,
    *,
    from_: PathLike | None = None,
    size: str | None = None,
    objective: str | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    force: bool = False,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Pretrain on the whole histories of the `train` patients, write the encoder to `out`, and return a summary.

    `from_` is an encoder to go on from, whose vocabulary grows by the new codes. After a kill, the same call resumes.
    The workers of a `cluster` read the histories, and training stays here.
    """
    given = {"size": size, "objective": objective, "pretraining_epochs": epochs, "minutes": minutes}
    settings = TrajectorySettings.checked({key: value for key, value in given.items() if value is not None}, "pretrain")
    if not isinstance(seed, int) or seed < 0:
        raise AdversoError(f"pretrain: the seed {seed!r} can't be used. Give a whole number, 0 or more.")
    start = Encoder.load(from_) if from_ else None
    for key in ("size", "objective"):
        if start and given[key] not in (None, start.summary[key]):
            raise AdversoError(f"{from_}: its {key} is '{start.summary[key]}', and stays so. Leave out --{key}.")
    with on_cluster(cluster), open_data(data) as store:
        job = {"store": store.id, "settings": settings.model_dump(), "seed": seed, "from": start and start.summary}
        with whole_folder(out, job=job, force=force, inputs=[data, from_ or data]) as draft:
            rows = whole_histories(store.subjects.filter(pc.field("split") == "train"))
            encoder = train_encoder(store, rows, settings, seed=seed, work=draft.work, start=start)
            encoder.save(draft.result)
    return {"encoder": str(Path(out)), **encoder.summary}
