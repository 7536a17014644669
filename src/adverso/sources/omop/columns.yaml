# The tables of the OMOP Common Data Model. Each that Adverso reads has the order of its columns in version 5.4 and,
# where that differs, in 5.3.
person:
  - [person_id, gender_concept_id, year_of_birth, month_of_birth, day_of_birth, birth_datetime, race_concept_id,
     ethnicity_concept_id, location_id, provider_id, care_site_id, person_source_value, gender_source_value,
     gender_source_concept_id, race_source_value, race_source_concept_id, ethnicity_source_value,
     ethnicity_source_concept_id]
observation_period:
  - [observation_period_id, person_id, observation_period_start_date, observation_period_end_date,
     period_type_concept_id]
death:
  - [person_id, death_date, death_datetime, death_type_concept_id, cause_concept_id, cause_source_value,
     cause_source_concept_id]
visit_occurrence:
  - [visit_occurrence_id, person_id, visit_concept_id, visit_start_date, visit_start_datetime, visit_end_date,
     visit_end_datetime, visit_type_concept_id, provider_id, care_site_id, visit_source_value, visit_source_concept_id,
     admitted_from_concept_id, admitted_from_source_value, discharged_to_concept_id, discharged_to_source_value,
     preceding_visit_occurrence_id]
  - [visit_occurrence_id, person_id, visit_concept_id, visit_start_date, visit_start_datetime, visit_end_date,
     visit_end_datetime, visit_type_concept_id, provider_id, care_site_id, visit_source_value, visit_source_concept_id,
     admitting_source_concept_id, admitting_source_value, discharge_to_concept_id, discharge_to_source_value,
     preceding_visit_occurrence_id]
visit_detail:
  - [visit_detail_id, person_id, visit_detail_concept_id, visit_detail_start_date, visit_detail_start_datetime,
     visit_detail_end_date, visit_detail_end_datetime, visit_detail_type_concept_id, provider_id, care_site_id,
     visit_detail_source_value, visit_detail_source_concept_id, admitted_from_concept_id, admitted_from_source_value,
     discharged_to_source_value, discharged_to_concept_id, preceding_visit_detail_id, parent_visit_detail_id,
     visit_occurrence_id]
  - [visit_detail_id, person_id, visit_detail_concept_id, visit_detail_start_date, visit_detail_start_datetime,
     visit_detail_end_date, visit_detail_end_datetime, visit_detail_type_concept_id, provider_id, care_site_id,
     visit_detail_source_value, visit_detail_source_concept_id, admitting_source_value, admitting_source_concept_id,
     discharge_to_source_value, discharge_to_concept_id, preceding_visit_detail_id, visit_detail_parent_id,
     visit_occurrence_id]
condition_occurrence:
  - [condition_occurrence_id, person_id, condition_concept_id, condition_start_date, condition_start_datetime,
     condition_end_date, condition_end_datetime, condition_type_concept_id, condition_status_concept_id, stop_reason,
     provider_id, visit_occurrence_id, visit_detail_id, condition_source_value, condition_source_concept_id,
     condition_status_source_value]
drug_exposure:
  - [drug_exposure_id, person_id, drug_concept_id, drug_exposure_start_date, drug_exposure_start_datetime,
     drug_exposure_end_date, drug_exposure_end_datetime, verbatim_end_date, drug_type_concept_id, stop_reason, refills,
     quantity, days_supply, sig, route_concept_id, lot_number, provider_id, visit_occurrence_id, visit_detail_id,
     drug_source_value, drug_source_concept_id, route_source_value, dose_unit_source_value]
measurement:
  - [measurement_id, person_id, measurement_concept_id, measurement_date, measurement_datetime, measurement_time,
     measurement_type_concept_id, operator_concept_id, value_as_number, value_as_concept_id, unit_concept_id, range_low,
     range_high, provider_id, visit_occurrence_id, visit_detail_id, measurement_source_value,
     measurement_source_concept_id, unit_source_value, unit_source_concept_id, value_source_value, measurement_event_id,
     meas_event_field_concept_id]
  - [measurement_id, person_id, measurement_concept_id, measurement_date, measurement_datetime, measurement_time,
     measurement_type_concept_id, operator_concept_id, value_as_number, value_as_concept_id, unit_concept_id, range_low,
     range_high, provider_id, visit_occurrence_id, visit_detail_id, measurement_source_value,
     measurement_source_concept_id, unit_source_value, value_source_value]
procedure_occurrence:
  - [procedure_occurrence_id, person_id, procedure_concept_id, procedure_date, procedure_datetime, procedure_end_date,
     procedure_end_datetime, procedure_type_concept_id, modifier_concept_id, quantity, provider_id, visit_occurrence_id,
     visit_detail_id, procedure_source_value, procedure_source_concept_id, modifier_source_value]
  - [procedure_occurrence_id, person_id, procedure_concept_id, procedure_date, procedure_datetime,
     procedure_type_concept_id, modifier_concept_id, quantity, provider_id, visit_occurrence_id, visit_detail_id,
     procedure_source_value, procedure_source_concept_id, modifier_source_value]
observation:
  - [observation_id, person_id, observation_concept_id, observation_date, observation_datetime,
     observation_type_concept_id, value_as_number, value_as_string, value_as_concept_id, qualifier_concept_id,
     unit_concept_id, provider_id, visit_occurrence_id, visit_detail_id, observation_source_value,
     observation_source_concept_id, unit_source_value, qualifier_source_value, value_source_value, observation_event_id,
     obs_event_field_concept_id]
  - [observation_id, person_id, observation_concept_id, observation_date, observation_datetime,
     observation_type_concept_id, value_as_number, value_as_string, value_as_concept_id, qualifier_concept_id,
     unit_concept_id, provider_id, visit_occurrence_id, visit_detail_id, observation_source_value,
     observation_source_concept_id, unit_source_value, qualifier_source_value]
device_exposure:
  - [device_exposure_id, person_id, device_concept_id, device_exposure_start_date, device_exposure_start_datetime,
     device_exposure_end_date, device_exposure_end_datetime, device_type_concept_id, unique_device_id, production_id,
     quantity, provider_id, visit_occurrence_id, visit_detail_id, device_source_value, device_source_concept_id,
     unit_concept_id, unit_source_value, unit_source_concept_id]
  - [device_exposure_id, person_id, device_concept_id, device_exposure_start_date, device_exposure_start_datetime,
     device_exposure_end_date, device_exposure_end_datetime, device_type_concept_id, unique_device_id, quantity,
     provider_id, visit_occurrence_id, visit_detail_id, device_source_value, device_source_concept_id]
condition_era:
  - [condition_era_id, person_id, condition_concept_id, condition_era_start_date, condition_era_end_date,
     condition_occurrence_count]
drug_era:
  - [drug_era_id, person_id, drug_concept_id, drug_era_start_date, drug_era_end_date, drug_exposure_count, gap_days]
note:
  - [note_id, person_id, note_date, note_datetime, note_type_concept_id, note_class_concept_id, note_title, note_text,
     encoding_concept_id, language_concept_id, provider_id, visit_occurrence_id, visit_detail_id, note_source_value,
     note_event_id, note_event_field_concept_id]
  - [note_id, person_id, note_date, note_datetime, note_type_concept_id, note_class_concept_id, note_title, note_text,
     encoding_concept_id, language_concept_id, provider_id, visit_occurrence_id, visit_detail_id, note_source_value]
cohort:
  - [cohort_definition_id, subject_id, cohort_start_date, cohort_end_date]
cdm_source:
  - [cdm_source_name, cdm_source_abbreviation, cdm_holder, source_description, source_documentation_reference,
     cdm_etl_reference, source_release_date, cdm_release_date, cdm_version, cdm_version_concept_id, vocabulary_version]
  - [cdm_source_name, cdm_source_abbreviation, cdm_holder, source_description, source_documentation_reference,
     cdm_etl_reference, source_release_date, cdm_release_date, cdm_version, vocabulary_version]
concept:
  - [concept_id, concept_name, domain_id, vocabulary_id, concept_class_id, standard_concept, concept_code,
     valid_start_date, valid_end_date, invalid_reason]
concept_relationship:
  - [concept_id_1, concept_id_2, relationship_id, valid_start_date, valid_end_date, invalid_reason]
concept_ancestor:
  - [ancestor_concept_id, descendant_concept_id, min_levels_of_separation, max_levels_of_separation]
attribute_definition: []
care_site: []
cohort_attribute: []
cohort_definition: []
concept_class: []
concept_synonym: []
cost: []
domain: []
dose_era: []
drug_strength: []
episode: []
episode_event: []
fact_relationship: []
location: []
metadata: []
note_nlp: []
payer_plan_period: []
provider: []
relationship: []
source_to_concept_map: []
specimen: []
vocabulary: []
