"""An epoch of pretraining at the paper's size beside a tuned `BertForMaskedLM`, as whole commands.

    python -m benchmarks.pretrain [--patients N]

All three train on the same sequences, on a GPU if there is one. The peer needs the package `transformers`.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pyarrow.csv import write_csv

import adverso
from adverso.features.timelines import Timelines
from adverso.models.training import best_device, gains_from_bfloat16
from adverso.models.trajectory.network import MAX_TOKENS, SIZES
from adverso.models.trajectory.pretraining import held_out_and_kept
from adverso.ragged import spans
from adverso.runs.encoder import Encoder
from adverso.sequences import SPECIAL_TOKENS
from adverso.sources.ingest import open_data
from adverso.store.history import whole_histories
from benchmarks.table import cost
from benchmarks.timing import measure

PATIENTS = 2000
PEER = "BertForMaskedLM"
SIZE = SIZES["paper"]
# Each domain's share of the events, and its codes. A drug has two tokens and a measurement ten: 15,000 in all.
DOMAINS = {"condition": (0.15, 4500), "drug": (0.3, 2250), "measurement": (0.45, 450), "procedure": (0.1, 1500)}


def write_hospital(folder, patients):
    """Histories are log-normal with a median of 200 tokens, and a day has about eight events.

    A domain's codes are equally common, so that even a small hospital has nearly all of them in its vocabulary.
    """
    random = np.random.default_rng(0)
    lengths = (np.clip(random.lognormal(np.log(200), 0.9, patients), 50, MAX_TOKENS) * 8 / 9).astype(int)
    count, (shares, codes) = lengths.sum(), map(np.array, zip(*DOMAINS.values(), strict=True))
    domains = random.choice(len(DOMAINS), count, p=shares)
    names = np.array(list(DOMAINS))[domains]
    days = np.datetime64("2000-01-01") + 20 * (spans(np.zeros_like(lengths), lengths) // 8)
    events = {
        "subject_id": np.repeat(np.arange(patients), lengths),
        "code": np.char.add(names, random.integers(codes[domains]).astype(str)),
        "domain": names,
        "time": days,
        "end_time": pa.array(days + random.choice([7, 60], count), mask=names != "drug"),
        "value": pa.array(random.random(count).round(3), mask=names != "measurement"),
    }
    subjects = {
        "subject_id": np.arange(patients),
        "birth_date": np.datetime64("1930-01-01") + random.integers(18_000, size=patients),
        "sex": random.choice(["F", "M"], patients),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"subjects": subjects, "events": events}.items():
        write_csv(pa.table(table), folder / f"{name}.csv")


def trained_on(folder, objective):
    """The shape of the network that a command of `compare` trained, and the sequences that it learned from."""
    encoder = Encoder.load(folder / objective)
    with open_data(folder / "store") as store:
        timelines = Timelines.of(store, whole_histories(store.subjects.filter(pc.field("split") == "train")))
    _, kept = held_out_and_kept(np.arange(len(timelines)), seed=0)
    shape = encoder.network.shape
    return shape, shape.readable(encoder.tokenizer.transform(timelines)[kept]).pieces(MAX_TOKENS)


def compare(folder, patients=PATIENTS, peer_python=sys.executable):
    """The name, seconds, peak GB and real tokens of each command, with the peer first.

    Real tokens are those that a network reads: no padding, and for `causal` not the day separators that it skips.
    An epoch is the same histories for all, so it is the seconds that compare.
    """
    folder, rows = Path(folder), []
    write_hospital(folder / "tables", patients)
    adverso.ingest(folder / "tables", folder / "store", force=True)
    for objective in ("causal", "masked"):
        command = [Path(sys.executable).with_name("adverso"), "pretrain", folder / "store", "--out", folder / objective]
        figures = cost(measure([*command, "--size", "paper", "--epochs", 1, "--objective", objective, "--force"]))
        shape, pieces = trained_on(folder, objective)
        rows.append((f"adverso pretrain, {objective}", *figures, len(pieces.tokens)))
    np.savez(folder / "masked.npz", tokens=pieces.tokens, offsets=pieces.offsets, vocabulary=sum(shape.domain_sizes))
    command = [peer_python, Path(__file__).with_name("bert_peer.py"), folder / "masked.npz", folder / "bert"]
    return [(PEER, *cost(measure(command)), len(pieces.tokens)), *rows]


def operations(shape, pieces):
    """The multiplications and additions that an epoch's matrix products need, forwards and twice that backwards.

    Padding and whatever is computed again count for nothing, and the last layer counts only where it is read.
    """
    events, sizes = pieces.domains[pieces.tokens >= len(SPECIAL_TOKENS)], np.array(shape.domain_sizes)
    tokens, share = len(pieces.tokens), 1 if shape.causal else 0.3
    read = SIZE.layers - 1 + share * len(events) / tokens
    dense = tokens * SIZE.width * (SIZE.layers * 3 * SIZE.width + read * (SIZE.width + 2 * SIZE.feed_forward))
    attention = read * SIZE.width * np.sum(pieces.lengths**2) * (1 if shape.causal else 2)
    output = share * SIZE.width * np.sum(SIZE.width + sizes[events])
    return 6 * (dense + attention + output)


def peak_rate(device, dtype):
    """The most operations a second that PyTorch's matrix product reaches here, over a few shapes."""

    def rate(rows, inner, columns):
        left, right = (torch.randn(count, inner, device=device).to(dtype) for count in (rows, columns))
        began = time.perf_counter()
        for _ in range(10):
            product = left @ right.T
        product[0, 0].item()  # waits for a GPU
        return 10 * 2 * rows * inner * columns / (time.perf_counter() - began)

    shapes = [(8192, 8192, 8192)] if device.type == "cuda" else [(2048, 256, 512), (1024, 1024, 1024), (512, 8192, 256)]
    return max(rate(*shape) for shape in shapes * 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patients", type=int, default=PATIENTS, help="a GPU needs about 100 times the default")
    patients, device = parser.parse_args().patients, best_device()
    with tempfile.TemporaryDirectory() as folder:
        rows = compare(folder, patients)
        trained = [trained_on(Path(folder), objective) for objective in ("causal", "masked")]
    dtype = torch.bfloat16 if gains_from_bfloat16(device, SIZE.width) else torch.float32
    peak = peak_rate(device, dtype)
    hardware = torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{hardware}, {dtype}, peak {peak / 1e9:,.0f} GFLOP/s, vocabulary {sum(trained[0][0].domain_sizes):,}\n")
    print("| Command | Seconds | Peak GB | Real tokens a second | Times as fast | Share of the peak |")
    print("|---|--:|--:|--:|--:|--:|")
    for (name, seconds, memory, tokens), work in zip(rows, [None, *trained], strict=True):
        speed = f"{tokens / seconds:,.0f} | {rows[0][1] / seconds:.2f}"
        share = f"{operations(*work) / seconds / peak:.0%}" if work else ""
        print(f"| {name} | {seconds:.1f} | {memory:.2f} | {speed} | {share} |")


if __name__ == "__main__":
    main()
