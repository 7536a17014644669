"""The published attention importance: the codes that the transformer looks at in held-out cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adverso.features.counts import MIN_PATIENTS
from adverso.models.trajectory.attention import attention, code_scores
from adverso.runs.population import Population
from adverso.runs.predictor import Predictor
from adverso.sequences import DOMAINS

_MOST_CASES = 500
_LEAST_SHARE_OF_CASES = 0.05
_LISTED = 10


def attention_importance(
    population: Population, folds: Sequence[tuple[Predictor, np.ndarray]], model: str, random: np.random.Generator
) -> dict[str, Any]:
    """The top codes of each domain, from each predictor on the cases among its own rows."""
    timelines, cases = population.records.tokens, np.concatenate([rows for _, rows in folds])
    cases = np.sort(random.permutation(cases[population.labels[cases] == 1])[:_MOST_CASES])
    codes = sorted({(term.domain, term.code) for term in timelines.terms})
    numbers = {code: number for number, code in enumerate(codes)}
    code_of_term = np.array([numbers[term.domain, term.code] for term in timelines.terms], np.int64)
    totals, held = np.zeros(len(codes)), np.zeros((len(cases), len(codes)), bool)
    for predictor, rows in folds:
        places = np.flatnonzero(np.isin(cases, rows))
        if not len(places):
            continue
        own, members = timelines.take(cases[places]), predictor.members[model]
        sequences = predictor.features["tokens"].transform(own)
        for member in members:
            for number, weights in attention(member, sequences):  # type: ignore[arg-type]
                if read := weights.shape[1]:
                    terms = own.events["term"][: own.offsets[number + 1]][-read:]
                    found, scores = code_scores(weights, code_of_term[terms])
                    totals[found] += scores / len(members)
                    held[places[number], found] = True
    having, subjects = held.sum(axis=0), timelines.rows["subject_id"][cases]
    means = totals / np.maximum(having, 1)
    domains: dict[str, list[dict[str, Any]]] = {domain: [] for domain in DOMAINS}
    for number in np.argsort(-means, kind="stable"):
        domain, code = codes[number]
        common = having[number] >= _LEAST_SHARE_OF_CASES * len(cases)
        if common and len(domains[domain]) < _LISTED and len(np.unique(subjects[held[:, number]])) >= MIN_PATIENTS:
            facts = {"attention": float(means[number]), "cases": int(having[number])}
            domains[domain].append({"code": code, "name": population.store.names.get(code, code), **facts})
    return {"model": model, "cases": len(cases), "domains": {name: top for name, top in domains.items() if top}}
