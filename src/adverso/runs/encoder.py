"""A pretrained encoder: its tokenizer, its network, and whom it has seen."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.features.timelines import Timelines
from adverso.features.tokens import Tokenizer
from adverso.models.training import seeded
from adverso.models.trajectory.network import Network, Shape
from adverso.models.trajectory.pretraining import grown_network, held_out_and_kept, new_network, pretrain_network
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.outputs import PathLike, read_manifest, reading, write_manifest
from adverso.store.patients import fingerprints, sketch
from adverso.store.store import Store

FORMAT_VERSION = 1
MIN_PATIENTS = 20

_SEEN_FILE = "seen.npy"


@dataclass(frozen=True)
class Encoder:
    tokenizer: Tokenizer
    network: Network
    seen: np.ndarray  # the fingerprints of everyone whose record shaped the tokens or the weights
    stores: dict[str, list[int]]  # the id of each store that it learned from, with a sketch of its patients
    summary: dict[str, Any]  # what it learned from, and its loss curve

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.save(folder)
        self.network.shape.save(folder, self.network)
        np.save(folder / _SEEN_FILE, self.seen, allow_pickle=False)
        write_manifest(folder, "encoder", FORMAT_VERSION, stores=self.stores, summary=self.summary)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        manifest, folder = read_manifest(folder, "encoder", FORMAT_VERSION, "pretrain"), Path(folder)
        with reading(folder, "pretrain"), seeded(0):
            tokenizer, (shape, weights) = Tokenizer.load(folder), Shape.load(folder)
            if tokenizer.domain_sizes != shape.domain_sizes:
                raise ValueError("the tokens are not those of the network")
            network = Network(shape).eval()
            network.load_state_dict(weights)
            seen = np.load(folder / _SEEN_FILE, allow_pickle=False)
            return cls(tokenizer, network, seen, manifest["stores"], manifest["summary"])


def train_encoder(
    store: Store,
    rows: pa.Table,
    settings: TrajectorySettings,
    *,
    seed: int,
    work: Path | None,
    hidden: Collection[str] = (),
    start: Encoder | None = None,
) -> Encoder:
    """Fit the tokens and pretrain on one row a patient, whose prediction time ends their history.

    A killed call resumes from the folder `work`. With `settings.pretrain` off, the network stays at its random start.
    With `start`, its tokens and weights are kept, and new codes are added to them.
    """
    timelines = Timelines.of(store, rows, hidden)
    with_events = np.flatnonzero(np.diff(timelines.offsets))
    if settings.pretrain and len(with_events) < MIN_PATIENTS:
        raise AdversoError(
            f"{store.path}: only {len(with_events)} training patients have any event, and pretraining needs "
            f"{MIN_PATIENTS}. Give more records."
        )
    tokenizer = Tokenizer().fit(timelines)
    if start:
        tokenizer, places = tokenizer.keeping(start.tokenizer)
    sequences = tokenizer.transform(timelines)
    del timelines
    tokens = int(sequences.lengths.sum())
    if start:
        network = grown_network(start.network, tokenizer.domain_sizes, places, seed)
    else:
        network = new_network(tokenizer.domain_sizes, tokens, settings, seed)
    summary = {
        "size": network.shape.size,
        "objective": network.shape.objective,
        "parameters": sum(weight.numel() for weight in network.parameters()),
        "patients": len(rows),
        "tokens": tokens,
        "vocabulary": sum(tokenizer.domain_sizes),
        "new_tokens": sum(tokenizer.domain_sizes) - len(places) if start else None,
    }
    if settings.pretrain:
        held_out, kept = held_out_and_kept(with_events, seed)
        outcome = pretrain_network(network, sequences[kept], sequences[held_out], settings, seed=seed, work=work)
        summary |= asdict(outcome)
    subjects = store.subjects.filter(pc.is_in(store.subjects["subject_id"], rows["subject_id"].combine_chunks()))
    seen, stores = np.unique(fingerprints(subjects)), {store.id: sketch(store.subjects)}
    if start:
        seen, stores = np.union1d(start.seen, seen), start.stores | stores
    return Encoder(tokenizer, network.eval(), seen, stores, summary)
