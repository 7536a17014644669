"""What a run found, in plain words."""

from dataclasses import dataclass

from adverso.evaluation.estimates import Estimate
from adverso.report.wording import (
    Results,
    amount,
    capital,
    count,
    counted,
    decimal,
    listed,
    model_name,
    percent,
    row_noun,
    with_interval,
)

SYNTHETIC = "The data is synthetic, so nothing here says anything about real patients or medicines."

_SEPARATION = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.6, "modestly"), (0.0, "only weakly"))
# Observed/expected and the calibration slope should be 1. These are the factors by which a miss starts to matter, and
# within which both whole intervals must lie for the risks to count as confirmed.
_MEAN_TOLERANCE = 1.1
_SLOPE_TOLERANCE = 1.25
_CONFIRMED_WITHIN = 1.5
_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Finding:
    topic: str
    sentences: list[str]


def conclusion(results: Results) -> list[str]:
    """The sentences that open the report."""
    sentences = [sentence for finding in findings(results) for sentence in finding.sentences]
    return [SYNTHETIC, *sentences] if results["data"]["synthetic"] else sentences


def findings(results: Results) -> list[Finding]:
    topics = {
        "Who": _who,
        "Model": _separation,
        "Risks": _calibration,
        "Alerts": _alerts,
        "Other models": _rivals,
        "Follow-up": _follow_up,
    }
    return [Finding(topic, sentences) for topic, write in topics.items() if (sentences := write(results))]


def selected_measures(results: Results) -> Results:
    return results["models"][results["selected"]]["test"]


def _who(results: Results) -> list[str]:
    cohort = results["cohort"]
    first, last = results["study"]["risk_days"]
    who = counted(cohort["patients"], "patient")
    if row_noun(results) != "patient":
        who = f"{counted(cohort['rows'], 'episode')} in which {who}"
    else:
        who += " who"
    allowance = " once loss to follow-up is allowed for" if cohort["lost"] else ""
    return [
        f"Of {who} started {cohort['exposure']}, {count(cohort['cases'])} had the outcome ({cohort['outcome']}) "
        f"from day {first} to day {last}: a risk of {percent(cohort['risk'])}{allowance}."
    ]


def _separation(results: Results) -> list[str]:
    measures = selected_measures(results)
    auroc = measures["auroc"]
    model = f"The {'selected ' if len(results['models']) > 1 else ''}model, {_described(results)},"
    if auroc["value"] is None:
        return [f"{model} could not be tested: in the test data, {auroc['reason']}."]
    tested = f"{counted(measures['rows'], row_noun(results))} that it was not trained on"
    figures = f"AUROC {with_interval(auroc)}; 0.5 is chance and 1 is perfect"
    if auroc["low"] > 0.5:
        grade = next(words for least, words in _SEPARATION if round(auroc["value"], 2) >= least)
        sentences = [f"{model} separates cases from non-cases {grade} among {tested} ({figures})."]
    else:
        sentences = [f"{model} did no better than chance among {tested} ({figures}).", "It should not guide care."]
    return sentences + _free_of_selection(results)


def _described(results: Results) -> str:
    members = results["models"][results["selected"]]["details"].get("members")
    return f"a blend of {listed(map(model_name, members))}" if members else model_name(results["selected"])


def _free_of_selection(results: Results) -> list[str]:
    if not results["selection"] or len(results["models"]) == 1:
        return []
    auroc = results["selection"]["test"]["auroc"]
    if auroc["value"] is None:
        return []
    if set(results["selection"]["by_fold"]) == {results["selected"]}:
        return ["Every fold chose this model by itself, so choosing among models has not flattered that figure."]
    chance = ", which is no better than chance" if auroc["low"] <= 0.5 else ""
    return [
        f"When each fold chose its own model, the AUROC was {with_interval(auroc)}{chance}; "
        "quote this figure, since choosing among models can't have flattered it."
    ]


def _calibration(results: Results) -> list[str]:
    measures = selected_measures(results)
    ratio, slope = measures["observed_expected"], measures["calibration_slope"]
    if ratio["value"] is None:
        return [f"Its risks could not be checked: in the test data, {ratio['reason']}."]
    faults = [
        *_miss(ratio, _MEAN_TOLERANCE, below="too high on average", above="too low on average"),
        *_miss(slope, _SLOPE_TOLERANCE, below="spread too widely", above="spread too narrowly"),
    ]
    if faults:
        verdict = f"Its risks should not be taken at face value, as they are {listed(faults)}"
    elif _confirmed(ratio) and _confirmed(slope):
        verdict = "Its risks agree with what happened"
    else:
        verdict = "The test data neither confirms nor refutes its risks"
    predicted, observed = (percent(measures[name]["value"]) for name in ("mean_predicted", "observed_risk"))
    spread = "" if slope["value"] is None else f" (calibration slope {with_interval(slope)}; 1 is ideal)"
    return [f"{verdict}: it predicted {predicted} on average, and {observed} was observed{spread}."]


def _miss(estimate: Estimate, tolerance: float, below: str, above: str) -> list[str]:
    if estimate["value"] is None or estimate["low"] <= 1 <= estimate["high"]:
        return []
    if estimate["value"] < 1 / tolerance:
        return [below]
    return [above] if estimate["value"] > tolerance else []


def _confirmed(estimate: Estimate) -> bool:
    if estimate["value"] is None:
        return False
    return estimate["low"] >= 1 / _CONFIRMED_WITHIN and estimate["high"] <= _CONFIRMED_WITHIN


def _alerts(results: Results) -> list[str]:
    measures = selected_measures(results)
    alerts, sensitivity, precision = (
        measures[name]["value"] for name in ("alerts_per_1000", "sensitivity", "precision")
    )
    if alerts is None:
        return []
    rule = f"Flagging a risk of {percent(results['threshold']['value'])} or more"
    if results["evaluation"]["folds"] and results["threshold"]["rule"] != "risk":
        sentences = [f"The model flags a risk of {percent(results['threshold']['value'])} or more."]
        rule = "Thresholds set in the same way in each fold"
    else:
        sentences = []
    if not alerts:
        return [*sentences, f"{rule} raised no alerts in the test data."]
    effect = f"{rule} raised {amount(alerts)} alerts per 1,000 {row_noun(results)}s"
    if sensitivity is not None:
        cases = 1000 * measures["observed_risk"]["value"]
        effect += f" and caught {amount(cases * sensitivity)} of the {amount(cases)} cases among those 1,000"
    if precision is not None:
        effect += f"; {percent(precision)} of alerts were right"
    return [*sentences, f"{effect}."]


def _rivals(results: Results) -> list[str]:
    better: list[str] = []
    worse: list[str] = []
    alike: list[str] = []
    for pair in results["comparisons"]:
        if results["selected"] not in (pair["first"], pair["second"]) or pair["p_adjusted"] is None:
            continue
        is_first = pair["first"] == results["selected"]
        rival = model_name(pair["second" if is_first else "first"])
        lead = pair["difference"]["value"] * (1 if is_first else -1)
        if pair["p_adjusted"] >= _SIGNIFICANT:
            alike.append(rival)
        else:
            (better if lead > 0 else worse).append(f"{rival} (by {decimal(abs(lead), 3)} in AUROC)")
    selected = capital(model_name(results["selected"]))
    sentences = (
        (better, "{} separated clearly better than {}."),
        (worse, "{} separated clearly worse than {}, but stays selected, since test data must not decide that."),
        (alike, "{} did not differ from {} by more than chance could explain."),
    )
    return [sentence.format(selected, listed(rivals)) for rivals, sentence in sentences if rivals]


def _follow_up(results: Results) -> list[str]:
    cohort = results["cohort"]
    sentences = ["Nobody was lost to follow-up."]
    if cohort["lost"]:
        sentences = [
            f"{counted(cohort['lost'], row_noun(results))} ({percent(cohort['lost'] / cohort['rows'])}) left the "
            "record before the risk window closed; those who stayed are weighted to stand for them."
        ]
    unweighted = {
        "too_recent": "whose risk window closes after the records end",
        "rarely_followed": "of a kind that is almost never followed to the end of the window",
    }
    if kinds := [f"{counted(cohort[key], row_noun(results))} {why}" for key, why in unweighted.items() if cohort[key]]:
        sentences.append(
            f"Nobody can stand for {listed(kinds)}, so the risk and the models leave them out, with their "
            f"{counted(cohort['cases_without_weight'], 'case')}."
        )
    if cohort["deaths"]:
        sentences.append(
            f"Those who died inside the window without the outcome ({count(cohort['deaths'])}) count as non-cases."
        )
    if cohort["lost"] and cohort["risk_to_extract_date"] is not None:
        sentences.append(
            "Follow-up ends at the last contact, so some of those lost may simply have stayed well: had it run to the "
            f"extract date with no further events, the risk would be {percent(cohort['risk_to_extract_date'])}."
        )
    return sentences
