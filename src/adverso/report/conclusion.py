"""What a run found, in plain words."""

from dataclasses import dataclass

from adverso.report.audit import FAILED, checks
from adverso.report.forecast.breakdowns import change_findings
from adverso.report.forecast.leads import lead_findings
from adverso.report.kinds import framing
from adverso.report.small_counts import for_readers, is_thin, splits_small
from adverso.report.validation import validation_findings
from adverso.report.variations import variation_findings
from adverso.report.verdicts import SIGNIFICANT, calibration_faults, is_calibrated, leads
from adverso.report.wording import (
    FEWEST,
    RANK,
    SYNTHETIC,
    Results,
    amount,
    capital,
    contenders,
    count,
    counted,
    decimal,
    is_small,
    listed,
    model_name,
    percent,
    relied_on,
    relied_on_by,
    row_noun,
    selected_measures,
    with_interval,
)

_CONCEPTS_NAMED = 5
_SEPARATION = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.6, "modestly"), (0.0, "only weakly"))


@dataclass(frozen=True)
class Finding:
    topic: str
    sentences: list[str]
    warns: bool = False


def conclusion(results: Results) -> list[str]:
    """The sentences that open the report."""
    sentences = [sentence for finding in findings(results) for sentence in finding.sentences]
    return [SYNTHETIC, *sentences] if results["data"]["synthetic"] else sentences


def findings(results: Results) -> list[Finding]:
    results = for_readers(results)
    topics = {
        "Carry-forward": lead_findings,
        "Design": _design,
        "Variations": variation_findings,
        "Who": _who,
        "Validation": validation_findings,
        "Failed checks": _audit,
        "Model": _separation,
        "The score": _rank,
        "Risks": _calibration,
        "Alerts": _alerts,
        "Changes": change_findings,
        "Other models": _rivals,
        "Relies on": _relies_on,
        "Follow-up": _follow_up,
    }
    return [
        Finding(topic, sentences, write in (_design, _audit, _rank))
        for topic, write in topics.items()
        if (sentences := write(results))
    ]


def _design(results: Results) -> list[str]:
    return [flaw] if (flaw := framing(results).flaw) else []


def _is_rank(results: Results) -> bool:
    return results["cohort"].get("score_is") == "rank"


def _rank(results: Results) -> list[str]:
    scope = "The rates and the calibration in this report hold only among rows like the labelled ones."
    return [RANK, scope] if _is_rank(results) else []


def _who(results: Results) -> list[str]:
    cohort, frame = results["cohort"], framing(results)
    if is_small(cohort["cases"]):
        return [f"Of {frame.who}, fewer than {FEWEST} had {frame.outcome}."]
    if splits_small(cohort["cases"], cohort["rows"] - cohort["lost"]):
        return [f"Of {frame.who}, fewer than {FEWEST} are known not to have had {frame.outcome}."]
    allowance = (
        " once loss to follow-up is allowed for"
        if cohort["lost"]
        else " with the sampling weights" * cohort["weighted"]
    )
    risk = "" if cohort["risk"] is None or _is_rank(results) else f": a risk of {percent(cohort['risk'])}{allowance}"
    return [f"Of {frame.who}, {count(cohort['cases'])} had {frame.outcome}{risk}."]


def _audit(results: Results) -> list[str]:
    return [check.text for check in checks(results) if check.verdict == FAILED] if results.get("audit") else []


def _separation(results: Results) -> list[str]:
    measures = selected_measures(results)
    auroc = measures["auroc"]
    model = f"The {'selected ' if len(contenders(results)) > 1 else ''}model, {_described(results)},"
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
    if not results["selection"] or len(contenders(results)) == 1:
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
    if _is_rank(results):
        return []
    measures = selected_measures(results)
    ratio, slope = measures["observed_expected"], measures["calibration_slope"]
    if ratio["value"] is None:
        return [f"Its risks could not be checked: in the test data, {ratio['reason']}."]
    if faults := calibration_faults(measures):
        verdict = f"Its risks should not be taken at face value, as they are {listed(faults)}"
    elif is_calibrated(measures):
        verdict = "Its risks agree with what happened"
    else:
        verdict = "The test data neither confirms nor refutes its risks"
    predicted, observed = (percent(measures[name]["value"]) for name in ("mean_predicted", "observed_risk"))
    spread = "" if slope["value"] is None else f" (calibration slope {with_interval(slope)}; 1 is ideal)"
    return [f"{verdict}: it predicted {predicted} on average, and {observed} was observed{spread}."]


def _alerts(results: Results) -> list[str]:
    measures = selected_measures(results)
    alerts, sensitivity, precision = (
        measures[name]["value"] for name in ("alerts_per_1000", "sensitivity", "precision")
    )
    if alerts is None:
        return []
    threshold = results["threshold"]["value"]
    flagged = f"a score of {decimal(threshold, 3)}" if _is_rank(results) else f"a risk of {percent(threshold)}"
    rule = f"Flagging {flagged} or more"
    if results["evaluation"]["folds"] and results["threshold"]["rule"] != "risk":
        sentences = [f"The model flags {flagged} or more."]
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
    for name, (lead, p) in leads(results).items():
        if "forecast" in results and "carry_forward" in (name, results["selected"]):
            continue  # the first finding has judged these, and more strictly
        rival = model_name(name, results)
        if p >= SIGNIFICANT:
            alike.append(rival)
        else:
            (better if lead > 0 else worse).append(f"{rival} (by {decimal(abs(lead), 3)} in AUROC)")
    selected = capital(model_name(results["selected"]))
    sentences = (
        (better, "{} separated clearly better than {}."),
        (worse, "{} separated clearly worse than {}, but stays selected: test data must not decide that."),
        (alike, "{} did not differ from {} by more than chance could explain."),
    )
    return [sentence.format(selected, listed(rivals)) for rivals, sentence in sentences if rivals]


def _relies_on(results: Results) -> list[str]:
    if clear := relied_on(results):
        return [f"The model relies most on: {'; '.join(clear[:_CONCEPTS_NAMED])}."]
    return [
        f"In the blend, {model_name(member)} relies most on: {'; '.join(clear[:_CONCEPTS_NAMED])}."
        for member in results["models"][results["selected"]]["details"].get("members", ())
        if (clear := relied_on_by(results, member))
    ]


def _follow_up(results: Results) -> list[str]:
    cohort = results["cohort"]
    if "deaths" not in cohort:  # labels that need no follow-up
        return []
    sentences = ["Nobody was lost to follow-up."]
    if cohort["lost"]:
        share = "" if is_small(cohort["lost"]) else f" ({percent(cohort['lost'] / cohort['rows'])})"
        sentences = [
            f"{capital(counted(cohort['lost'], row_noun(results)))}{share} left the "
            "record before the risk window closed; those who stayed are weighted to stand for them."
        ]
    unweighted = {
        "too_recent": "whose risk window closes after the records end",
        "rarely_followed": "of a kind that is almost never followed to the end of the window",
    }
    if kinds := [
        f"{counted(cohort[key], row_noun(results))} {why}" for key, why in unweighted.items() if cohort.get(key)
    ]:
        cases = cohort["cases_without_weight"]
        sentences.append(
            f"The risk and the models leave out {listed(kinds)}, since weights can't make up for their loss."
            + (f" They include {counted(cases, 'case')}." if cases else "")
        )
    if cohort.get("deaths"):
        sentences.append(
            f"Those who died inside the window without the outcome ({count(cohort['deaths'])}) count as non-cases."
        )
    if cohort["lost"] and cohort.get("risk_to_extract_date") is not None and not is_thin(cohort):
        sentences.append(
            "Follow-up ends at the last contact, so some of those lost may simply have stayed well: had it run to the "
            f"extract date with no further events, the risk would be {percent(cohort['risk_to_extract_date'])}."
        )
    return sentences
