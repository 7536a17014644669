"""What pretraining and the domain embedding add, by the number of labelled patients, on one synthetic hospital.

    python benchmarks/accuracy/pretraining_gain.py [--labelled 500 5000] [--seeds 1 2 3] [--processes N]

Every fit is tested on the same patients. A seed decides who is labelled, and all that is random in training.
"""

import argparse
import multiprocessing
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
import yaml

import adverso


def measure(folder, counts, objective, embedding, seed):
    """The test AUROCs of one experiment, by start (pretrained first) and number of labelled patients."""
    torch.set_num_threads(1)
    study = yaml.safe_load(adverso.new("nsaid-ulcer")) | {
        "models": ["trajectory"],
        "trajectory": {
            "size": "small",
            "objective": objective,
            "domain_embedding": embedding,
            "whole_vocabulary": True,
        },
        "variations": {"trajectory.pretrain": [True, False], "training_patients": counts},
        "evaluation": "holdout",
        "importance": False,
        "seed": seed,
    }
    arms = adverso.run(study, folder / "store", folder / f"{objective}-{embedding}-{seed}")["variations"]["arms"]
    aurocs = [arm["test"]["auroc"]["value"] for arm in arms]
    tested = f"{arms[0]['test']['rows']:,} test patients, {arms[0]['test']['cases']} cases"
    print(f"{objective}, {embedding=}, {seed=}, {tested}:", np.round(aurocs, 4).tolist(), flush=True)
    return aurocs


def spread(values):
    return f"{values.mean():+.3f} ({values.min():+.3f} to {values.max():+.3f})"


def print_table(aurocs, objectives, counts):
    """`aurocs` is by objective, embedding (with it first), seed, start (pretrained first) and count."""
    headings = ["Objective", "Labelled", "Both", "Pretrained only", "Embedding only", "Neither"]
    print("\n|", " | ".join([*headings, "Pretraining adds", "The embedding adds"]), "|\n" + "|---" * 8 + "|")
    for (kind, objective), (size, count) in product(enumerate(objectives), enumerate(counts)):
        arms = [aurocs[kind, without, :, start, size] for start, without in product((0, 1), (0, 1))]
        both, pretrained, embedded, neither = arms
        gains = (both - embedded + pretrained - neither) / 2, (both - pretrained + embedded - neither) / 2
        cells = [f"`{objective}`", f"{count:,}", *(f"{arm.mean():.3f}" for arm in arms), *map(spread, gains)]
        print("|", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patients", type=int, default=20_000)
    parser.add_argument("--labelled", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--objectives", nargs="+", default=["causal", "masked"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--processes", type=int, help="one for each core by default")
    options = parser.parse_args()
    axes = options.objectives, (True, False), options.seeds
    with tempfile.TemporaryDirectory() as name, multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        folder = Path(name)
        truth = adverso.simulate(folder / "omop", patients=options.patients, lost=0)["studies"]["nsaid-ulcer"]
        print(f"The best possible AUROC is {truth['best_auroc']:.3f}.", flush=True)
        adverso.ingest(folder / "omop", folder / "store")
        results = pool.starmap(partial(measure, folder, options.labelled), product(*axes), chunksize=1)
    print_table(np.reshape(results, (*map(len, axes), 2, -1)), options.objectives, options.labelled)


if __name__ == "__main__":
    main()
