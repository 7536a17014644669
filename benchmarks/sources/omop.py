"""OMOP 5.4 as CSV files, with a small vocabulary."""

from pathlib import Path

import duckdb

EVENTS_A_VISIT, CONCEPTS = 20, 20_000
SHARES = {"measurement": 0.50, "drug_exposure": 0.23, "condition_occurrence": 0.15, "procedure_occurrence": 0.07}

# Rows come in no order of patient or time. Each event lies inside one of its patient's visits.
MACROS = """
create macro draw(i, salt, n) as (hash(i * 64 + salt) % n)::bigint;
create macro admitted(v) as timestamp '2012-01-01' + to_minutes(draw(v, 1, 5000000));
create macro discharged(v) as admitted(v) + to_minutes(case when v % 4 = 0 then 7200 else 60 end);
create macro common(i, first) as first + draw(i, 2, 1 + draw(i, 3, 5000));
create macro events(n, first) as table
    select i + 1 as id, v + 1 as visit, 1 + v % getvariable('patients') as person, common(i, first) as concept,
           admitted(v) + to_minutes(draw(i, 4, case when v % 4 = 0 then 7200 else 60 end)) as t
    from (select range as i, draw(range + first, 5, getvariable('visits')) as v from range(n));
"""
TABLES = {
    "person": """select range + 1 person_id, [8507, 8532][1 + range % 2] gender_concept_id,
        1930 + range % 70 year_of_birth, 1 + range % 12 month_of_birth, 1 + range % 28 day_of_birth,
        make_date(year_of_birth, month_of_birth, day_of_birth)::timestamp birth_datetime, 8527 race_concept_id,
        38003564 ethnicity_concept_id, null location_id, null provider_id, null care_site_id,
        md5(range::varchar) person_source_value, ['M', 'F'][1 + range % 2] gender_source_value,
        0 gender_source_concept_id, 'white' race_source_value, 0 race_source_concept_id, null ethnicity_source_value,
        0 ethnicity_source_concept_id from range(getvariable('patients'))""",
    "observation_period": """select range + 1 observation_period_id, range + 1 person_id,
        date '2012-01-01' observation_period_start_date, date '2021-12-31' observation_period_end_date,
        32817 period_type_concept_id from range(getvariable('patients'))""",
    "death": """select range + 1 person_id, date '2021-12-31' death_date, death_date::timestamp death_datetime,
        32817 death_type_concept_id, 0 cause_concept_id, null cause_source_value, 0 cause_source_concept_id
        from range(0, getvariable('patients'), 20)""",
    "visit_occurrence": """select v + 1 visit_occurrence_id, 1 + v % getvariable('patients') person_id,
        case when v % 4 = 0 then 9201 else 9202 end visit_concept_id, admitted(v)::date visit_start_date,
        admitted(v) visit_start_datetime, discharged(v)::date visit_end_date, discharged(v) visit_end_datetime,
        32817 visit_type_concept_id, v % 900 provider_id, v % 30 care_site_id, null visit_source_value,
        0 visit_source_concept_id, 0 admitted_from_concept_id, null admitted_from_source_value,
        0 discharged_to_concept_id, null discharged_to_source_value, null preceding_visit_occurrence_id
        from range(getvariable('visits')) visits(v)""",
    "condition_occurrence": """select id condition_occurrence_id, person person_id, concept condition_concept_id,
        t::date condition_start_date, t condition_start_datetime, null condition_end_date, null condition_end_datetime,
        [32817, 32821][1 + id % 2] condition_type_concept_id, 0 condition_status_concept_id, null stop_reason,
        null provider_id, visit visit_occurrence_id, null visit_detail_id, 'C' || concept condition_source_value,
        0 condition_source_concept_id, null condition_status_source_value from events({rows}, 100000)""",
    "drug_exposure": """select id drug_exposure_id, person person_id, concept drug_concept_id,
        t::date drug_exposure_start_date, t drug_exposure_start_datetime, t::date + 7 drug_exposure_end_date,
        null drug_exposure_end_datetime, null verbatim_end_date, 32838 drug_type_concept_id, null stop_reason,
        null refills, 1 + id % 30 quantity, 7 days_supply, null sig, 4132161 route_concept_id, null lot_number,
        null provider_id, visit visit_occurrence_id, null visit_detail_id, 'D' || concept drug_source_value,
        0 drug_source_concept_id, 'PO' route_source_value, null dose_unit_source_value from events({rows}, 105000)""",
    "measurement": """select id measurement_id, person person_id, concept measurement_concept_id,
        t::date measurement_date, t measurement_datetime, null measurement_time, 32856 measurement_type_concept_id,
        null operator_concept_id, draw(id, 6, 2000) / 10 value_as_number, null value_as_concept_id,
        8840 unit_concept_id, null range_low, null range_high, null provider_id, visit visit_occurrence_id,
        null visit_detail_id, 'L' || concept measurement_source_value, 0 measurement_source_concept_id,
        'mg/dL' unit_source_value, null unit_source_concept_id, null value_source_value, null measurement_event_id,
        null meas_event_field_concept_id from events({rows}, 110000)""",
    "procedure_occurrence": """select id procedure_occurrence_id, person person_id, concept procedure_concept_id,
        t::date procedure_date, t procedure_datetime, null procedure_end_date, null procedure_end_datetime,
        32817 procedure_type_concept_id, 0 modifier_concept_id, 1 quantity, null provider_id,
        visit visit_occurrence_id, null visit_detail_id, 'P' || concept procedure_source_value,
        0 procedure_source_concept_id, null modifier_source_value from events({rows}, 115000)""",
    "concept": f"""select id concept_id, 'Concept ' || id concept_name, domain_id, vocabulary_id,
        'Class' concept_class_id, 'S' standard_concept, code concept_code, date '1970-01-01' valid_start_date,
        date '2099-12-31' valid_end_date, null invalid_reason from (
            select 100000 + range, ['Condition', 'Drug', 'Measurement', 'Procedure'][1 + range // 5000],
                   ['SNOMED', 'RxNorm', 'LOINC', 'CPT4'][1 + range // 5000], 'c' || range from range({CONCEPTS})
            union all values (9201, 'Visit', 'Visit', 'IP'), (9202, 'Visit', 'Visit', 'OP'),
                (8507, 'Gender', 'Gender', 'M'), (8532, 'Gender', 'Gender', 'F'), (8527, 'Race', 'Race', '5'),
                (38003564, 'Ethnicity', 'Ethnicity', 'Not Hispanic'), (4083587, 'Observation', 'SNOMED', '184099003'),
                (4306655, 'Observation', 'SNOMED', '419620001')
        ) concepts(id, domain_id, vocabulary_id, code)""",
    "concept_ancestor": f"""select 100000 + i - i % (10 ** level)::int ancestor_concept_id,
        100000 + i descendant_concept_id, level min_levels_of_separation, level max_levels_of_separation
        from range({CONCEPTS}) concepts(i), range(4) levels(level)""",
    "concept_relationship": """select 100001 concept_id_1, 100000 concept_id_2, 'Is a' relationship_id,
        date '1970-01-01' valid_start_date, date '2099-12-31' valid_end_date, null invalid_reason""",
    "cdm_source": """select 'Synthetic benchmark' cdm_source_name, 'benchmark' cdm_source_abbreviation,
        date '2022-01-01' cdm_release_date, '5.4' cdm_version""",
}


def patients_of(events: int) -> int:
    return events * 3 // 1000


def write(folder: Path, events: int) -> None:
    database = duckdb.connect()
    database.execute(f"set enable_progress_bar = false; set variable patients = {patients_of(events)}")
    database.execute(f"set variable visits = {events // EVENTS_A_VISIT}; {MACROS}")
    for name, query in TABLES.items():
        database.sql(query.format(rows=round(events * SHARES.get(name, 0)))).write_csv(str(folder / f"{name}.csv"))
