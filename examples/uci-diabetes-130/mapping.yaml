# Diabetes 130-US Hospitals (UCI repository no. 296): a wide row for each stay, with no dates.
#
#   adverso ingest uci-diabetes-130/ store --mapping examples/uci-diabetes-130/mapping.yaml
#
# A patient's stays are put in the order of encounter_id: the first starts on 2000-01-01, and each later one 30 days
# after the one before. The gaps are made up. The table has no time, so a column is known at the end of its stay
# unless it says otherwise. `readmitted` tells of the future, and is left out.
missing: ["?"]
tables:
  encounters:
    file: diabetic_data.csv*
    subject_id: patient_nbr
    visit_id: encounter_id
    row_id: encounter_id
    visit_start: {order: encounter_id, days_apart: 30, since: 2000-01-01}
    visit_end: {offset: time_in_hospital, unit: days, since: visit_start}
    leave_out: [readmitted]
    columns:
      age: age                # bands such as [70-80) give their middle
      gender: {holds: sex, missing: [Unknown/Invalid]}
      race: race
      admission_type_id, admission_source_id: {holds: category, known: visit_start}
      number_outpatient, number_emergency, number_inpatient: {known: visit_start}    # in the year before
      diag_1, diag_2, diag_3: {holds: code, system: ICD9}
      discharge_disposition_id, medical_specialty, payer_code, weight: category
      max_glu_serum, A1Cresult: {holds: category, domain: measurement, missing: [None]}    # None is "not tested"
      time_in_hospital, num_lab_procedures, num_procedures, num_medications, number_diagnoses: result
      change: {holds: yes_no, code: diabetes drugs changed, values: {Ch: yes}}
      diabetesMed: {holds: yes_no, code: any diabetes drug}
      # A drug is an event unless its cell says No. Steady, Up or Down is kept as its result.
      metformin, repaglinide, nateglinide, chlorpropamide, glimepiride, acetohexamide: &drug {domain: drug, missing: [No]}
      glipizide, glyburide, tolbutamide, pioglitazone, rosiglitazone, acarbose, miglitol: *drug
      troglitazone, tolazamide, examide, citoglipton, insulin: *drug
      glyburide-metformin, glipizide-metformin, glimepiride-pioglitazone: *drug
      metformin-rosiglitazone, metformin-pioglitazone: *drug
