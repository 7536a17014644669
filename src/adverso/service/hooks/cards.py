"""Whether an assessment is worth a card, and the card's words."""

import re
import unicodedata
from datetime import date
from typing import Literal

import numpy as np

from adverso.service.hooks.messages import LONGEST_SUMMARY, Card, Coding, Source
from adverso.service.live.assessment import Assessment
from adverso.service.live.model import LiveModel

Topic = Literal["risk", "earlier-event", "no-estimate"]

SYNTHETIC = "The model rests on synthetic data, and must not guide care."
MOST_REASONS = 5

_TOPICS = {"risk": "High risk", "earlier-event": "Earlier event", "no-estimate": "Risk not estimated"}
_OVERRIDES = {
    "benefit-outweighs-risk": "The benefit outweighs the risk",
    "will-monitor": "Will monitor the patient",
    "already-addressed": "Already known and addressed",
    "record-wrong": "The record is wrong or out of date",
    "not-relevant": "Not relevant to this patient",
}
# What starts markup within a line of GitHub's Markdown, bare links included. No outside text starts a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def topic_of(model: LiveModel, assessment: Assessment) -> Topic | None:
    """None where there is no card."""
    if assessment.standing == "earlier_event":
        return "earlier-event"
    if model.threshold is None:
        return None
    if assessment.standing == "declined":  # silence would read as a low risk
        return "no-estimate"
    # In the precision of batch scoring, so that both flag the same patients.
    is_high = assessment.risk is not None and np.float32(assessment.risk) >= np.float32(model.threshold)
    return "risk" if is_high else None


def card(uuid: str, topic: Topic, model: LiveModel, assessment: Assessment, store_end: date | None) -> Card:
    """`store_end` is the last day of the store, where the record came from there."""
    words = {"risk": _risk, "earlier-event": _earlier_event, "no-estimate": _no_estimate}[topic]
    summary, paragraphs = words(model, assessment)
    record = "the record system" if store_end is None else f"the store, which ends on {store_end}"
    paragraphs += [
        *(f"Caution: {_text(warning)}" for warning in assessment.warnings),
        f"As of {assessment.at:%Y-%m-%d %H:%M}. The record came from {record}.",
        f"Model: {_text(model.title)}, {_text(model.model)}, version {_text(model.version)}.",
    ]
    if model.synthetic:
        summary, paragraphs = f"Synthetic model: {summary}", [f"**{SYNTHETIC}**", *paragraphs]
    overrides = [Coding(code=code, system="urn:adverso:override", display=text) for code, text in _OVERRIDES.items()]
    return Card(
        uuid=uuid,
        summary=_shortened(summary),
        detail="\n\n".join(paragraphs),
        indicator="info" if topic == "no-estimate" else "warning",
        source=Source(label="Adverso", topic=Coding(code=topic, system="urn:adverso:card", display=_TOPICS[topic])),
        overrideReasons=None if topic == "no-estimate" else overrides,
        extension=None if assessment.risk is None else {"urn:adverso:risk": assessment.risk},
    )


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99%" if share > 0.99 else f"{share:.1%}"


def _risk(model: LiveModel, assessment: Assessment) -> tuple[str, list[str]]:
    assert assessment.risk is not None and model.threshold is not None
    risk, usual = percent(assessment.risk), "unknown" if model.usual_risk is None else percent(model.usual_risk)
    paragraphs = [
        f"The risk of {_text(model.outcome)} ({_text(model.period)}) is **{risk}**. The usual risk among the study's "
        f"patients is {usual}, and warnings start at {percent(model.threshold)}.",
        *_ordered(assessment),
    ]
    if reasons := [reason for reason in assessment.reasons if reason.effect][:MOST_REASONS]:
        lines = [f"- {'Raises' if each.effect > 0 else 'Lowers'} it: {_text(each.name)}" for each in reasons]
        paragraphs += ["What weighs most in the estimate (associations, not causes):", "\n".join(lines)]
    # The figures come first, so that a long name can't push them out.
    return f"Risk {risk} (usual {usual}) of {model.outcome}, {model.period}", paragraphs


def _earlier_event(model: LiveModel, assessment: Assessment) -> tuple[str, list[str]]:
    return f"The record shows an earlier event of {model.outcome}", [
        f"The study left out patients with an earlier event of {_text(model.outcome)}, so it gives no risk for this "
        "patient, whose risk may be high. Review the earlier event.",
        *_ordered(assessment),
    ]


def _no_estimate(model: LiveModel, assessment: Assessment) -> tuple[str, list[str]]:
    return f"No risk could be estimated for {model.outcome}", [
        "The model can't judge this case. **That does not mean that the risk is low.**",
        f"Why: {_text(assessment.why)}",
        *_ordered(assessment),
    ]


def _ordered(assessment: Assessment) -> list[str]:
    names = dict.fromkeys(_text(order.name or order.code) for order in assessment.ordered)
    return [f"Ordered: {'; '.join(names)}"] if names else []


def _one_line(text: str) -> str:
    """Without control characters, or those that turn the direction of what follows."""
    return " ".join("".join(" " if unicodedata.category(each)[0] == "C" else each for each in text).split())


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text[:500]))


def _shortened(summary: str) -> str:
    """Counted in UTF-16, as clients in Java and JavaScript do."""
    line = _one_line(summary)
    if len(units := line.encode("utf-16-le")) <= 2 * LONGEST_SUMMARY:
        return line
    return units[: 2 * (LONGEST_SUMMARY - 1)].decode("utf-16-le", errors="ignore") + "…"
