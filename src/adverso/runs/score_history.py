"""What a forecast's explanation draws: the scores, other results and drug starts, as known at the forecast."""

from datetime import datetime
from typing import Any

import numpy as np

from adverso.cohorts.forecast.build import ForecastCohort
from adverso.cohorts.forecast.units import NO_UNIT
from adverso.features.windows.readings import DRUG, LISTED, RESULT, SCORE, Source
from adverso.runs.kinds.forecast import ForecastStudy
from adverso.runs.question import Question
from adverso.runs.records import Records


def score_history(
    study: ForecastStudy, question: Question, records: Records, contributions: list[dict[str, Any]]
) -> dict[str, Any]:
    """For the only row of `records`. The results and drugs that moved the forecast most come first."""
    row, score, windows = records.rows.to_pylist()[0], question.sets["score"], records.windows
    now: datetime = row["prediction_time"]
    scores = ForecastCohort(study, score, question.units).history(records.store, now)

    def weight(source: Source) -> tuple[float, bool]:
        named = (source.code, f"{source.code} {source.unit}")
        own = (each for each in contributions if each["code"] in named or source.code in each["codes"])
        return sum(abs(each["effect"]) for each in own), source.code.startswith(LISTED)

    def described(source: Source) -> dict[str, Any]:
        series = windows.pooled([source])
        dated = series[np.isfinite(series.time)]
        days = (np.datetime64(now) + dated.time.astype("timedelta64[us]")).astype("datetime64[D]").astype(str).tolist()
        values = dated.value.tolist() if source.sort == RESULT else [None][: len(days)]
        return {
            "name": records.store.names.get(source.code) or source.code.removeprefix(LISTED),
            "unit": source.unit,
            "history": [{"date": day, "value": value} for day, value in zip(days, values, strict=False)],
        }

    def of_sort(sort: str) -> list[dict[str, Any]]:
        sources = (source for source in windows.sources if source.sort == sort and source.code != SCORE)
        return [each for each in map(described, sorted(sources, key=weight, reverse=True)) if each["history"]]

    return {
        "name": score.label,
        "unit": next((unit for unit in question.units[:1] if unit != NO_UNIT), ""),
        "limit": study.limit,
        "side": "above" if study.direction > 0 else "below",
        "last_score": row["last_score"],
        "is_out": row["last_margin"] > 0,
        "history": [{"date": each["day"].isoformat(), "value": each["score"]} for each in scores.to_pylist()],
        "results": sorted(of_sort(RESULT), key=lambda each: len(each["history"]) == 1),  # a lone value shows no course
        "starts": of_sort(DRUG),
    }
