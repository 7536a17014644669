"""The true risk. It is read from the record as it stood at the order, so a perfect model could recover it."""

import numpy as np
from scipy.special import expit

from adverso.simulation.design import Factor, Study
from adverso.simulation.population import NEVER, Population
from adverso.simulation.records import MINUTES_A_DAY, Columns, Records, take
from adverso.simulation.vocabulary import Vocabulary


def prediction_minute(orders: Columns) -> np.ndarray:
    """The moment of each order in minutes from 1970, or the start of its day where it has no time."""
    return orders["day"] * MINUTES_A_DAY + np.maximum(orders["minute"], 0)


def true_risk(
    study: Study, orders: Columns, people: Population, records: Records, vocabulary: Vocabulary
) -> np.ndarray:
    """The probability of the outcome in the risk window, for each order."""
    moment = np.full(len(people), -1)
    moment[orders["patient"]] = prediction_minute(orders)
    history = take(records.events, records.known_at() <= moment[records.events["patient"]])
    history = take(history, np.argsort(history["day"], kind="stable"))
    log_odds = np.full(len(orders["patient"]), study.intercept)
    for factor in study.factors:
        log_odds += factor.effect * _value(factor, orders, people, history, vocabulary)
    return expit(log_odds)


def best_auroc(risk: np.ndarray) -> float | None:
    """The AUROC that the true risks have on average over outcomes drawn from them. No model can expect more."""
    if not len(risk):
        return None
    levels, patients = np.unique(risk, return_counts=True)
    cases, others = patients * levels, patients * (1 - levels)
    return float(cases @ (np.cumsum(others) - others / 2) / (cases.sum() * others.sum()))


def _value(factor: Factor, orders: Columns, people: Population, history: Columns, vocabulary: Vocabulary) -> np.ndarray:
    def latest(key: str, column: str, otherwise: float) -> np.ndarray:
        rows = np.flatnonzero(vocabulary.under(key)[history["concept"]])
        last = np.full(len(people), -1)
        np.maximum.at(last, history["patient"][rows], rows)
        return np.append(history[column], otherwise)[last[orders["patient"]]]

    match factor.kind:
        case "age":
            return (people.age[orders["patient"]] - factor.centre) / factor.per
        case "recorded":
            return orders["day"] - latest(factor.concept, "day", -NEVER) < (factor.days or NEVER)
        case "last":
            return (latest(factor.concept, "value", factor.centre) - factor.centre) / factor.per
        case "ordered":
            return vocabulary.under(factor.concept)[orders["concept"]]
        case "later_than":
            return latest(factor.concept, "day", -NEVER) > latest(factor.other, "day", -NEVER)
