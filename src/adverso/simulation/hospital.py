"""One chunk of the synthetic hospital, from its people to the truth about them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from adverso.simulation.care import give_care
from adverso.simulation.design import RISK_DAYS, Design
from adverso.simulation.follow_up import Loss, draw_death, draw_loss
from adverso.simulation.population import NEVER, Population, draw_population
from adverso.simulation.records import Columns, Records, stack, take
from adverso.simulation.studies import plant_study


@dataclass(frozen=True)
class Chunk:
    """Patients with all that happens to them, including what comes after `end` and is never seen."""

    subject_id: np.ndarray
    people: Population
    records: Records
    end: np.ndarray  # the last day of observation
    died: np.ndarray  # on that day
    truth: pa.Table


def draw_chunk(design: Design, subject_id: np.ndarray, lost: float, loss: Loss, rng: np.random.Generator) -> Chunk:
    people = draw_population(design, len(subject_id), rng)
    records = Records(design.vocabulary, rng)
    index_visit = give_care(design, people, records, rng)
    orders = stack(
        [
            plant_study(design, study, index_visit[people.study == number], people, records, rng)
            for number, study in enumerate(design.studies.values())
        ]
    )
    patient = orders["patient"]
    outcome_day = np.full(len(people), NEVER)
    outcome_day[patient] = orders["outcome_day"]
    death = draw_death(people, outcome_day, rng)
    # Loss is drawn last, so that one seed gives the same patients and outcomes however many are lost.
    end = np.minimum(people.leaves, death)
    discharge = records.visits["end"][index_visit[patient]]
    end[patient] = np.minimum(
        end[patient], draw_loss(people.index[patient], discharge, orders["risk"], lost, loss, rng)
    )
    died = death == end
    truth = _truth(design, take(orders, orders["eligible"]), subject_id, people, end, died)
    return Chunk(subject_id, people, records, end, died, truth)


def _truth(
    design: Design, orders: Columns, subject_id: np.ndarray, people: Population, end: np.ndarray, died: np.ndarray
) -> pa.Table:
    patient = orders["patient"]
    closes = people.index[patient] + RISK_DAYS[1]
    return pa.table(
        {
            "study": pa.array(list(design.studies)).take(people.study[patient]),
            "subject_id": subject_id[patient],
            "prediction_time": orders["minute"].astype("datetime64[m]").astype("datetime64[us]"),
            "risk": orders["risk"],
            "outcome": (orders["outcome_day"] <= closes).astype(np.int8),
            "lost": (end[patient] < np.minimum(closes, orders["outcome_day"])) & ~died[patient],
        }
    )
