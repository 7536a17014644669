"""An assessment as a FHIR R4 RiskAssessment."""

from datetime import date
from typing import Any
from uuid import uuid4
from zoneinfo import ZoneInfo

from adverso.report.wording import RANK
from adverso.service.live.assessment import Assessment, Reason
from adverso.service.live.model import LiveModel
from adverso.text.fhir.codes import Json, one_line

_OURS = "urn:adverso:"
_UNIT = "probabilityDecimal is a percentage, from 0 to 100."
_SYNTHETIC = "This model learned from synthetic patients, so its risks say nothing about real ones."


def risk_assessment(
    model: LiveModel, found: Assessment, patient_id: str, timezone: str | None, store_end: date | None
) -> Json:
    """Only a patient who was scored gets a `prediction`. For anyone else, the first note says why not.

    `store_end` is the last day of the store, where the record came from there.
    """
    # A time in FHIR needs a zone, and the hospital's clock may have none.
    when = found.at.replace(tzinfo=ZoneInfo(timezone)).isoformat() if timezone else found.at.date().isoformat()
    notes = [*filter(None, [found.why]), *found.warnings, *[_SYNTHETIC] * model.synthetic]
    if store_end and store_end < found.at.date():
        notes.append(f"The store ends on {store_end}, so anything recorded since is missing from this assessment.")
    method = {"system": f"{_OURS}model", "code": model.id, "version": model.version, "display": one_line(model.title)}
    resource = {
        "resourceType": "RiskAssessment",
        "id": str(uuid4()),
        "extension": [
            _extension("standing", valueCode=found.standing),
            _extension("prediction-time", valueString=found.at.isoformat()),
        ],
        "status": "final",
        "method": {"coding": [method], "text": model.model},
        "subject": {"type": "Patient", "identifier": {"value": one_line(patient_id)}},
        "occurrenceDateTime": when,
        "prediction": [] if found.risk is None else [_prediction(model, found.risk, found.reasons)],
        "note": [{"text": text} for text in notes],
    }
    return {name: value for name, value in resource.items() if value}


def _prediction(model: LiveModel, risk: float, reasons: tuple[Reason, ...]) -> Json:
    if model.saved.score_is == "rank":  # a client would show a probability as a risk
        numbers = {"score": risk, "threshold": model.threshold}
        extensions = [*_decimals(numbers), *map(_reason, reasons)]
        return {"extension": extensions, "outcome": {"text": one_line(model.outcome)}, "rationale": RANK}
    fractions = {"risk": risk, "usual-risk": model.usual_risk, "threshold": model.threshold}
    return {
        "extension": [
            _extension("probability-unit", valueCode="%"),
            *_decimals(fractions),
            *map(_reason, reasons),
        ],
        "outcome": {"text": one_line(model.outcome)},
        "probabilityDecimal": 100 * risk,
        "rationale": f"The risk for {model.period}. {_UNIT}",
    }


def _decimals(numbers: dict[str, float | None]) -> list[Json]:
    return [_extension(name, valueDecimal=value) for name, value in numbers.items() if value is not None]


def _reason(reason: Reason) -> Json:
    parts = [
        {"url": "name", "valueString": one_line(reason.name)},
        *([{"url": "code", "valueString": one_line(reason.code)}] if reason.code else []),
        {"url": "log-odds", "valueDecimal": reason.effect},
    ]
    return _extension("reason", extension=parts)


def _extension(name: str, **value: Any) -> Json:
    return {"url": _OURS + name, **value}
