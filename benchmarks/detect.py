"""Detection on 27 tasks of the published sizes: the default study, and the selection experiment beside scikit-learn.

python benchmarks/detect.py default
python benchmarks/detect.py selection [--events G24.0 G62.0] [--folds 10] [--repeats 1]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectPercentile, mutual_info_classif
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import adverso
from adverso.cohorts.detect.settings import STANDARD_EVENTS
from adverso.features.counts import CountFeatures
from adverso.runs.folds import deal
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.variations import load_variations
from adverso.simulation.miscoding import write_miscoded
from adverso.store.store import Store


def hospital(folder):
    """Tasks of one category share their controls, so a category's patients are divided among them."""
    codes = [code.removeprefix("ICD10/") for code in STANDARD_EVENTS]
    categories = list(dict.fromkeys(code[:3] for code in codes))
    sizes = dict(zip(categories, np.geomspace(70, 3700, len(categories)), strict=True))
    for small in ("F11", "F13", "F15", "F19", "T78"):
        sizes[small] = max(sizes[small], 400)
    patients = {code: round(sizes[code[:3]] / sum(other[:3] == code[:3] for other in codes)) for code in codes}
    classes = {code: f"L{number + 1:02}XX" for number, code in enumerate(codes)}
    (folder / "omop").mkdir()
    write_miscoded(folder / "omop", patients, 0, classes, codes=3000, events=2.5)
    adverso.ingest(folder / "omop", folder / "store")


def default_study(folder, options):
    started = time.perf_counter()
    result = adverso.run({"kind": "detect"}, folder / "store", folder / "run")
    seconds, sizes = (
        time.perf_counter() - started,
        [line["cases"] + line["controls"] for line in result["tasks"].values()],
    )
    files = [yaml.safe_load(file.read_text()) for file in (folder / "run").glob("tasks/*/models/predictor.json")]
    widest = max(file["candidates"]["forest"]["details"]["features"] for file in files)
    print(
        f"{len(sizes)} tasks of {min(sizes):,} to {max(sizes):,} patients, up to {widest:,} features: {seconds:.0f} s"
    )


def selection(folder, options):
    study = yaml.safe_load(adverso.new("detect-selection")) | {
        "events": options.events,
        "comparison": {"folds": options.folds, "repeats": options.repeats},
    }
    started = time.perf_counter()
    ours = adverso.run(study, folder / "store", folder / "run")["comparison"]
    own_seconds, started = time.perf_counter() - started, time.perf_counter()
    variations, store = load_variations(study), Store(folder / "store")
    theirs = [plain_pipeline(variations, task, store, options) for task in ours["tasks"]]
    seconds = time.perf_counter() - started
    print(f"{len(theirs)} tasks, {options.repeats} × {options.folds} folds, {len(variations)} shares")
    print(f"adverso run: {own_seconds:.0f} s, mean AUROC {np.mean(ours['auroc']):.4f}")
    print(
        f"scikit-learn: {seconds:.0f} s ({seconds / own_seconds:.1f} times as long), mean AUROC {np.mean(theirs):.4f}"
    )


def plain_pipeline(variations, task, store, options):
    """On our features and folds, with every core. Results are cut into ten bins for `mutual_info_classif`, since its
    estimate for continuous columns is many times slower.
    """
    study = variations[0].study.tasks()[task]
    population = Population(store, study, Question.of(study, store))
    tallies, labels = population.records.counts, population.labels
    inputs = CountFeatures(study.features).fit(tallies).transform(tallies).toarray()
    dealt = [deal(tallies.subject_ids, labels, options.folds, repeat) for repeat in range(options.repeats)]
    folds = [(np.flatnonzero(own != n), np.flatnonzero(own == n)) for own in dealt for n in range(options.folds)]
    pipelines = (
        make_pipeline(
            SelectPercentile(binned_gain, percentile=100 * each.study.features.keep), RandomForestClassifier(500)
        )
        for each in variations
    )
    score = partial(cross_val_score, X=inputs, y=labels, cv=folds, scoring="roc_auc", n_jobs=-1)
    return [score(pipeline).mean() for pipeline in pipelines]


def binned_gain(inputs, labels):
    return mutual_info_classif(
        np.digitize(inputs, np.linspace(-1.5, 1.5, 9), right=True), labels, discrete_features=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["default", "selection"])
    parser.add_argument("--events", nargs="+", default=list(STANDARD_EVENTS))
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        hospital(Path(name))
        (default_study if options.what == "default" else selection)(Path(name), options)


if __name__ == "__main__":
    main()
