"""Index everyone on an order of the drug, leave out those who don't fit, and label the rest forward."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from adverso.cohorts.cohort import Cohort, Step
from adverso.cohorts.predict import queries
from adverso.cohorts.predict.settings import PredictSettings
from adverso.errors import AdversoError, suggestion
from adverso.store.code_sets import CodeSet
from adverso.store.codes import ROUTE_CONCEPTS, route_name
from adverso.store.history import open_history
from adverso.store.schema import INPATIENT_CODES
from adverso.store.store import Shard, Store


@dataclass(frozen=True)
class PredictCohort:
    """A study's question. With `at`, it is asked of the records as they stood then, and only of open risk windows.

    With `assumed`, every patient is taken to have that drug ordered at `at`. `since` leaves out earlier orders.
    With `signing`, it is asked only of the order that the record holds at `at`.
    """

    settings: PredictSettings
    exposure: CodeSet
    outcome: CodeSet
    at: datetime | None = None
    assumed: str | None = None
    since: date | None = None
    signing: bool = False

    def build(self, store: Store) -> Cohort:
        if store.is_whole:  # one patient need not have had every route
            self._require_routes(store)
        shards = store.map("Building the cohort", partial(self.candidates, extract_date=store.extract_date))
        candidates = pa.concat_tables(shards).sort_by([("subject_id", "ascending"), ("prediction_time", "ascending")])
        return Cohort(candidates, {step.name: step.description for step in self._steps()})

    def candidates(self, shard: Shard, extract_date: date) -> pa.Table:
        settings, connection = self.settings, shard.connect()
        values = {
            "at": self.at,
            "assumed": self.assumed,
            "signing": self.signing,
            "routes": self._routes(),
            "each_episode": settings.index == "each_episode",
            "episode_gap_days": settings.episode_gap_days,
            "first_day": settings.risk_days[0],
            "last_day": settings.risk_days[1],
            "billed_is_case": settings.billed_outcome == "case",
            "inpatient": list(INPATIENT_CODES),
            "extract_date": extract_date,
            "published": settings.design == "published",
            "seed": settings.seed,
        }

        def execute(query: str) -> Any:
            return connection.sql(query, params={name: value for name, value in values.items() if f"${name}" in query})

        wanted = self.exposure.included + self.outcome.included
        connection.register("wanted", pa.table({"code": pa.array(wanted, pa.string())}))
        execute(queries.RELEVANT)
        self.exposure.select(connection, "exposures", "relevant")
        self.outcome.select(connection, "outcomes", "relevant")
        execute(queries.PUBLISHED_ORDERS if values["published"] else queries.ORDERS)
        execute(queries.OUTCOMES_BY_ORDER)
        if settings.min_stay_days or settings.min_history_events:
            open_history(connection, connection.table("index_orders").to_arrow_table())
            execute(queries.HISTORY_BY_ORDER)
        else:
            execute(queries.NO_HISTORY)
        execute(queries.FACTS)
        steps = " ".join(f"when {step.leaves_out} then '{step.name}'" for step in self._steps())
        return execute(queries.CANDIDATES.format(steps=steps)).to_arrow_table()

    def _require_routes(self, store: Store) -> None:
        """A mistyped route would silently leave its patients out."""
        known = {*ROUTE_CONCEPTS.values(), "unknown"}
        if not known.issuperset(self._routes()):
            query = "select distinct route from events where route is not null"
            for found in store.map("Listing routes", lambda shard: shard.connect().sql(query).fetchall()):
                known.update(route for (route,) in found)
        for route in self._routes():
            if route not in known:
                raise AdversoError(f"in 'route', no order has the route '{route}'. {suggestion(route, sorted(known))}")

    def _routes(self) -> list[str]:
        return [route_name(route) for route in self.settings.route]

    def _steps(self) -> list[Step]:
        """The exclusions in the order that they are made."""
        study, assumed = self.settings, self.assumed is not None
        first_day, last_day = study.risk_days
        now = self.at is not None and not assumed and not self.signing
        steps = [
            Step("exposure", not assumed, "not exposed", f"No exposure to {self.exposure.label}"),
            Step(
                "route",
                study.route and not assumed and study.design == "forward",
                "prediction_time is null",
                f"No exposure by the route {' or '.join(self._routes())}",
            ),
            Step(
                "published",
                study.design == "published",
                "prediction_time is null",
                "The first outcome is in no order's risk window"
                + (", or no order by the route" if study.route else ""),
            ),
            Step("since", self.since, f"prediction_time < date '{self.since}'", f"Ordered before {self.since}"),
            Step("window_ahead", now, f"day_now < {first_day}", "The risk window has not opened yet"),
            Step("window_past", now, f"day_now > {last_day}", "The risk window has closed"),
            Step(
                "already_exposed", assumed or self.signing, "not is_index", f"Already exposed to {self.exposure.label}"
            ),
            Step(
                "observation",
                True,
                # An assumed order is itself a contact, and periods often end at the one before.
                f"days_observed is null or last_observed_day < {-365 if assumed else 0}",
                f"Not under observation {'in the year before' if assumed else 'on the day of'} the order",
            ),
            Step(
                "washout",
                study.washout_days,
                f"least(days_observed, days_free) < {study.washout_days}",
                f"Not observed and free of the exposure for {study.washout_days} days before the order",
            ),
            Step("age_unknown", study.min_age, "age is null", "Age unknown"),
            Step("min_age", study.min_age, f"age < {study.min_age}", f"Younger than {study.min_age}"),
            Step(
                "min_stay",
                study.min_stay_days,
                f"stay_days < {study.min_stay_days}",
                f"No inpatient stay had lasted {study.min_stay_days} days by the time of the order",
            ),
            Step(
                "min_history",
                study.min_history_events,
                f"history_events < {study.min_history_events}",
                f"Fewer than {study.min_history_events} events known at the time of the order",
            ),
            Step("prior_outcome", True, "had_before", f"{self.outcome.label} before the risk window opens"),
            Step(
                "billed_outcome",
                study.billed_outcome == "exclude",
                "billed_day is not null and outcome_day is null",
                "Outcome only billed to the index stay, so its onset is unknown",
            ),
            Step(
                "died",
                True,
                f"death_day < {first_day}" if self.at is None else "death_day is not null",
                "Died before the risk window opens" if self.at is None else "Has died",
            ),
            Step(
                "outcome_known",
                now,
                "coalesce(outcome_day, billed_day) is not null",
                "Has had the outcome since the order",
            ),
        ]
        if self.signing:  # a prescriber must hear of an earlier outcome, whatever else leaves the patient out
            steps.sort(key=lambda step: {"died": 0, "prior_outcome": 1}.get(step.name, 2))
        return [step for step in steps if step.applies]
