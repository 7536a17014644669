"""Compare the pretraining objectives on synthetic hospitals, by their validation patients. No test row is scored.

python benchmarks/objectives.py [--seeds 1 2 3] [--processes N]
"""

import argparse
import multiprocessing
import tempfile
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
import yaml
from sklearn.metrics import log_loss, roc_auc_score

import adverso
from adverso.models.contract import Examples
from adverso.models.trajectory.model import TrajectoryModel
from adverso.runs.encoder import train_encoder
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.variations import load_study
from adverso.sources.ingest import open_data
from adverso.store.history import whole_histories

STUDY = "nsaid-ulcer"


def measure(scenario, objective, seed, patients):
    """The validation AUROC and log loss of one holdout fit, and the AUROC of the true risks on the same patients."""
    torch.set_num_threads(1)
    study = load_study(yaml.safe_load(adverso.new(STUDY)) | {"trajectory": {"objective": objective}})
    with tempfile.TemporaryDirectory() as folder:
        hospital = Path(folder) / "omop"
        adverso.simulate(hospital, patients=patients, seed=seed, scenario=scenario, lost=0)
        truth = pq.read_table(hospital / "truth.parquet").filter(pc.field("study") == STUDY)
        with open_data(hospital) as store:
            cohort = Population(store, study, Question.of(study, store))
            histories = whole_histories(store.subjects.filter(pc.field("split") == "train"))
            encoder = train_encoder(
                store, histories, study.trajectory, seed=seed, work=None, hidden=cohort.records.hidden
            )
            sequences = encoder.tokenizer.transform(cohort.records.tokens)
    parts = [np.flatnonzero(cohort.rows["split"].to_numpy() == part) for part in ("train", "validation")]
    train, validation = (Examples(sequences[rows], cohort.labels[rows], np.ones(len(rows))) for rows in parts)
    risks = TrajectoryModel(encoder.network, study.trajectory, seed).fit(train, validation).predict(validation.inputs)
    true_risks = truth["risk"].take(pc.index_in(cohort.rows["subject_id"].take(parts[1]), truth["subject_id"]))
    labels = validation.labels
    figures = roc_auc_score(labels, risks), log_loss(labels, risks), roc_auc_score(labels, true_risks)
    print(f"{scenario}, {objective}, seed {seed}:", *(f"{figure:.4f}" for figure in figures), flush=True)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patients", type=int, default=12_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--processes", type=int, help="one for each core by default")
    options = parser.parse_args()
    jobs = list(product(("planted", "order"), ("masked", "causal"), options.seeds, [options.patients]))
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        results = pool.starmap(measure, jobs, chunksize=1)
    print("| Scenario | Objective | AUROC by seed | Mean AUROC | Mean log loss | Mean AUROC of the true risks |")
    print("|---|---|---|---|---|---|")
    for names, group in groupby(zip(jobs, results, strict=True), lambda pair: pair[0][:2]):
        figures = np.array([result for _, result in group])
        by_seed = ", ".join(f"{auroc:.3f}" for auroc in figures[:, 0])
        print("|", " | ".join([*names, by_seed, *(f"{mean:.3f}" for mean in figures.mean(0))]), "|")


if __name__ == "__main__":
    main()
