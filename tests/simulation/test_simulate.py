import csv
import json

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from adverso import AdversoError, simulate
from adverso.simulation.risk import best_auroc

STUDIES = ["nsaid-ulcer", "anticoagulant-bleed", "chemotherapy-fever"]
DATES = {
    "visit_occurrence": "visit_end_date",
    "condition_occurrence": "condition_start_date",
    "drug_exposure": "drug_exposure_start_date",
    "measurement": "measurement_date",
    "procedure_occurrence": "procedure_date",
    "note": "note_date",
    "death": "death_date",
}
# What the prescriber could see, worked out from the files alone.
SEEN = """
create table seen as
with events as (
    select person_id, condition_concept_id as concept, condition_start_date as day, null as value,
           case when condition_type_concept_id = 32821 then visit_end_date + interval '23:59'
                else coalesce(condition_start_datetime, condition_start_date + interval '23:59') end as known
    from condition_occurrence join visit_occurrence using (visit_occurrence_id, person_id)
    union all
    select person_id, drug_concept_id, drug_exposure_start_date, null,
           coalesce(drug_exposure_start_datetime, drug_exposure_start_date + interval '23:59') from drug_exposure
    union all
    select person_id, measurement_concept_id, measurement_date, value_as_number,
           coalesce(measurement_datetime, measurement_date + interval '23:59') from measurement
)
select e.*, prediction_time::date - day as days_ago
from events e join truth on subject_id = person_id where known <= prediction_time
"""


class Hospital:
    def __init__(self, folder, **options):
        self.folder, self.summary = folder, simulate(folder, **options)
        self.planted = json.loads((folder / "truth.json").read_text(encoding="utf-8"))["studies"]
        self.database = duckdb.connect()
        for file in [*folder.glob("*.csv"), folder / "truth.parquet"]:
            self.database.execute(f"create table {file.stem} as from '{file.as_posix()}'")
        self.database.execute(SEEN)

    def one(self, query):
        return self.database.execute(query).fetchone()[0]

    def by_row(self, study, expression):
        query = f"select ({expression})::double as it from truth t where study = ? order by subject_id"
        return self.database.execute(query, [study]).fetchnumpy()["it"]

    def factor(self, study, factor):
        def under(key):
            return (
                f"(select descendant_concept_id from concept_ancestor where ancestor_concept_id = {factor[key]['id']})"
            )

        def seen(what, key="concept"):
            return f"(select {what} from seen where person_id = t.subject_id and concept in {under(key)})"

        match factor["kind"]:
            case "age":
                birth = "make_date(year_of_birth, month_of_birth, day_of_birth)"
                value = (
                    f"(select t.prediction_time::date - {birth} from person where person_id = t.subject_id) / 365.25"
                )
            case "recorded":
                value = f"coalesce({seen('min(days_ago)')} < {factor.get('days', 10**5)}, false)"
            case "last":
                value = f"coalesce({seen('arg_max(value, known)')}, {factor['centre']})"
            case "later_than":
                value = f"{seen('max(day)')} > {seen('max(day)', 'other')}"
            case "ordered":
                value = f"""exists (from drug_exposure where person_id = t.subject_id
                    and drug_exposure_start_date = t.prediction_time::date and drug_concept_id in {under("concept")})"""
        return (self.by_row(study, value) - factor.get("centre", 0)) / factor.get("per", 1)

    def assert_risk_follows_from_the_files(self, study):
        planted = self.planted[study]
        log_odds = planted["intercept"] + sum(it["effect"] * self.factor(study, it) for it in planted["factors"])
        np.testing.assert_allclose(self.by_row(study, "risk"), 1 / (1 + np.exp(-log_odds)), atol=1e-12)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return Hospital(tmp_path_factory.mktemp("hospital"))


def truth_of(folder, **options):
    simulate(folder, **options)
    table = pq.read_table(folder / "truth.parquet")
    return {name: table[name].to_numpy() for name in table.column_names}


@pytest.mark.parametrize("study", STUDIES)
def test_the_risk_can_be_recomputed_from_what_was_known_at_the_order(hospital, study):
    hospital.assert_risk_follows_from_the_files(study)


@pytest.mark.parametrize("study", STUDIES)
def test_outcomes_happen_at_their_risk(hospital, study):
    risk, outcome = hospital.by_row(study, "risk"), hospital.by_row(study, "outcome")
    for part in np.array_split(np.argsort(risk), 4):
        assert abs(outcome[part].sum() - risk[part].sum()) < 3.5 * np.sqrt(risk[part] @ (1 - risk[part]))
    summary = hospital.summary["studies"][study]
    assert (summary["exposed"], summary["outcomes"]) == (len(risk), outcome.sum())
    assert summary["mean_risk"] == pytest.approx(risk.mean())
    assert summary["best_auroc"] == pytest.approx(0.80, abs=0.03)
    assert roc_auc_score(outcome, risk) == pytest.approx(summary["best_auroc"], abs=0.04)


def test_the_default_size_is_learnable(hospital):
    cases = [hospital.by_row(study, "outcome = 1 and not lost").sum() for study in STUDIES]
    assert cases[0] >= 1100 and min(cases) >= 200
    assert 45 <= hospital.one("select count(*) / count(distinct person_id) from seen") <= 70


@pytest.mark.parametrize(("risk", "expected"), [([0.2] * 5, 0.5), ([0.15, 0.85] * 3, 0.85), ([0, 1], 1), ([], None)])
def test_best_auroc(risk, expected):
    assert best_auroc(np.array(risk)) == pytest.approx(expected)


@pytest.mark.parametrize(("table", "date"), DATES.items())
def test_nothing_is_written_outside_observation(hospital, table, date):
    inside = f"{date} between observation_period_start_date and observation_period_end_date"
    assert hospital.one(f"select bool_and({inside}) from {table} join observation_period using (person_id)")


@pytest.mark.parametrize("table", [table for table in DATES if table != "death"])
def test_ids_are_unique_and_point_at_the_patients_own_visit(hospital, table):
    linked = f"from {table} t semi join visit_occurrence v using (visit_occurrence_id, person_id)"
    assert hospital.one(f"select count(distinct {table}_id) {linked}") == hospital.summary["rows"][table]


@pytest.mark.parametrize(
    "trap",
    [
        "condition_occurrence where condition_type_concept_id = 32821",
        "measurement where measurement_datetime is null",
        "drug_exposure where route_concept_id is null",
        "drug_exposure where route_concept_id = 4263689",
        "truth where prediction_time = prediction_time::date",
        "truth where prediction_time > prediction_time::date",
        "truth join death on person_id = subject_id where death_date - prediction_time::date <= 28 and outcome = 0",
        "condition_occurrence join concept on concept_id = condition_concept_id where concept_code = 'traumatic_bleed'",
        "observation_period where observation_period_end_date - observation_period_start_date < 365",
    ],
)
def test_the_traps_are_there(hospital, trap):
    assert hospital.one(f"select count(*) from {trap}") >= 20


def test_concepts_are_distinct_and_local_ones_are_marked(hospital):
    assert hospital.one("select bool_and((concept_id > 2e9) = (vocabulary_id = 'Synthetic')) from concept")
    assert hospital.one("select max(concept_id) from concept") < 2**31
    for key in ("concept_id", "(vocabulary_id, concept_code)"):
        assert hospital.one(f"select count(distinct {key}) = count(*) from concept")
    assert "synthetic" in hospital.one("select cdm_source_name from cdm_source")


def test_columns_follow_the_specification(hospital, shared_data):
    with (shared_data / "omop-cdm-spec" / "OMOP_CDMv5.4_Field_Level.csv").open(encoding="latin-1") as file:
        fields = list(csv.DictReader(file))
    for table in hospital.summary["rows"]:
        required = {
            it["cdmFieldName"]: it["isRequired"] == "Yes" for it in fields if it["cdmTableName"].lower() == table
        }
        assert any(required.values())
        assert set(hospital.database.table(table).columns) <= set(required)
        empty = " or ".join(f"{name} is null" for name in required if required[name])
        assert hospital.one(f"select count(*) from {table} where {empty}") == 0


def test_in_the_null_scenario_everyone_has_the_same_risk(tmp_path):
    truth = truth_of(tmp_path, scenario="null", patients=4000)
    np.testing.assert_allclose(truth["risk"], 0.2)
    assert truth["outcome"].mean() == pytest.approx(0.2, abs=0.02)


def test_in_the_order_scenario_only_the_order_matters(tmp_path):
    hospital, study = Hospital(tmp_path, scenario="order", patients=3000), "nsaid-ulcer"
    hospital.assert_risk_follows_from_the_files(study)
    risk = hospital.by_row(study, "risk")
    assert set(risk.round(9)) == {0.15, 0.85} and len(risk) > 2700
    assert risk.mean() == pytest.approx(0.5, abs=0.02)
    (factor,) = hospital.planted[study]["factors"]
    for key in ("concept", "other"):
        times = f"select count(*) from seen where person_id = t.subject_id and concept = {factor[key]['id']}"
        assert (hospital.by_row(study, times) == 1).all()


@pytest.mark.parametrize(("loss", "least", "most"), [("random", -0.05, 0.05), ("risk", 0.2, 0.4)])
def test_loss_depends_on_risk_only_when_asked_and_changes_no_outcome(tmp_path, loss, least, most):
    truth = truth_of(tmp_path / "lost", patients=5000, lost=0.4, loss=loss)
    complete = truth_of(tmp_path / "complete", patients=5000, lost=0)
    assert not complete["lost"].any()
    for column in ("subject_id", "risk", "outcome"):
        np.testing.assert_array_equal(truth[column], complete[column])
    folder = (tmp_path / "lost").as_posix()
    short = duckdb.sql(f"""
        select observation_period_end_date - prediction_time::date < 28 as it
        from '{folder}/truth.parquet' join '{folder}/observation_period.csv' on person_id = subject_id
        order by subject_id
    """).fetchnumpy()["it"]
    high = truth["risk"] > np.median(truth["risk"])
    assert short.mean() == pytest.approx(0.41, abs=0.025)  # with the few who die
    assert least < short[high].mean() - short[~high].mean() < most


def test_a_seed_decides_every_byte(tmp_path):
    def files(name, seed):
        simulate(tmp_path / name, patients=300, seed=seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    assert files("one", 1) == files("again", 1)
    assert files("other", 2)["measurement.csv"] != (tmp_path / "one" / "measurement.csv").read_bytes()


@pytest.mark.parametrize("scenario", ["planted", "null", "order"])
def test_one_patient_is_a_hospital(tmp_path, scenario):
    summary = simulate(tmp_path, patients=1, scenario=scenario, loss="risk")
    assert json.loads(json.dumps(summary, allow_nan=False))["rows"]["person"] == 1


@pytest.mark.parametrize(
    "option", [{"patients": 0}, {"patients": 10**9}, {"seed": -1}, {"scenario": "nul"}, {"lost": 40}, {"loss": "x"}]
)
def test_a_bad_option_is_named_and_nothing_is_written(tmp_path, option):
    with pytest.raises(AdversoError, match=f"simulate: in '{next(iter(option))}'"):
        simulate(tmp_path / "out", **option)
    assert not list(tmp_path.iterdir())


def test_a_folder_is_replaced_only_by_force(tmp_path):
    simulate(tmp_path, patients=5)
    with pytest.raises(AdversoError, match="--force"):
        simulate(tmp_path, patients=6)
    assert simulate(tmp_path, patients=6, force=True)["rows"]["person"] == 6


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    return Hospital(tmp_path_factory.mktemp("second"), site="second")


@pytest.mark.parametrize("study", STUDIES)
def test_the_second_site_has_twice_the_risk_and_its_files_bear_it_out(hospital, second, study):
    second.assert_risk_follows_from_the_files(study)
    assert second.by_row(study, "risk").mean() == pytest.approx(2 * hospital.by_row(study, "risk").mean(), rel=0.06)


def test_the_second_site_has_other_patients_and_a_fifth_of_its_codes_new(hospital, second):
    def values(site, query):
        return {value for (value,) in site.database.execute(query).fetchall()}

    people = "select person_id from person"
    assert values(hospital, people).isdisjoint(values(second, people))
    used = """select condition_concept_id from condition_occurrence union select drug_concept_id from drug_exposure
        union select measurement_concept_id from measurement
        union select procedure_concept_id from procedure_occurrence"""
    new = values(second, used) - values(hospital, "select concept_id from concept")
    assert len(new) / len(values(second, used)) == pytest.approx(0.2, abs=0.005)
    with_ancestors = values(second, "select descendant_concept_id from concept_ancestor where min_levels_of_separation")
    assert (len(new & with_ancestors), len(new - with_ancestors)) == (14, 12)


def test_the_second_site_doubles_the_null_risk_and_has_no_order_scenario(tmp_path):
    np.testing.assert_allclose(truth_of(tmp_path / "null", patients=50, scenario="null", site="second")["risk"], 0.4)
    with pytest.raises(AdversoError, match="can't be doubled"):
        simulate(tmp_path / "order", scenario="order", site="second")
