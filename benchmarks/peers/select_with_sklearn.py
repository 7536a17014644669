"""The selection experiment as a plain scikit-learn pipeline, on our features and folds, with every core.

python -m benchmarks.peers.select_with_sklearn STUDY STORE
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectPercentile, mutual_info_classif
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from adverso.features.counts import CountFeatures
from adverso.runs.folds import deal
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.variations import load_variations
from adverso.store.store import Store


def binned_gain(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Results are cut into ten bins, since scikit-learn's estimate for continuous columns is many times slower."""
    binned = np.digitize(inputs, np.linspace(-1.5, 1.5, 9), right=True)
    return mutual_info_classif(binned, labels, discrete_features=True)


def main(file: Path, store: Store) -> None:
    variations = load_variations(file)
    [study], design = variations[0].study.tasks().values(), variations[0].study.comparison
    population = Population(store, study, Question.of(study, store))
    tallies, labels = population.records.counts, population.labels
    inputs = CountFeatures(study.features).fit(tallies).transform(tallies).toarray()
    dealt = [deal(tallies.subject_ids, labels, design.folds, repeat) for repeat in range(design.repeats)]
    folds = [(np.flatnonzero(own != n), np.flatnonzero(own == n)) for own in dealt for n in range(design.folds)]
    for each in variations:
        selection = SelectPercentile(binned_gain, percentile=100 * each.study.features.keep)
        pipeline = make_pipeline(selection, RandomForestClassifier(500))
        print(cross_val_score(pipeline, inputs, labels, cv=folds, scoring="roc_auc", n_jobs=-1).mean())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Store(Path(sys.argv[2])))
