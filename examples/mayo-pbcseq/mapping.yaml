# The Mayo Clinic trial in primary biliary cholangitis, from the R package survival: a wide row for each visit.
#
#   adverso ingest mayo-pbcseq/ store --mapping examples/mayo-pbcseq/mapping.yaml
#
# The data has no dates. Every patient is taken to enrol on 2000-01-01, and a day's results are known at its end.
# Follow-up time and status are outcomes, so they are left out.
tables:
  visits:
    file: pbcseq.csv
    subject_id: id
    visit_id: rownames
    time: {offset: day, unit: days, since: 2000-01-01}
    visit_start: {offset: day, unit: days, since: 2000-01-01}
    leave_out: [futime, status, trt, age, sex]    # the last three come from pbc.csv
    columns:
      ascites: {name: Ascites}
      hepato: {name: Enlarged liver}
      spiders: {name: Spider angiomas}
      edema: {name: Oedema score}
      bili: {code: LOINC/1975-2, name: Bilirubin, unit: mg/dL}
      chol: {code: LOINC/2093-3, name: Cholesterol, unit: mg/dL}
      albumin: {code: LOINC/1751-7, name: Albumin, unit: g/dL}
      alk.phos: {code: LOINC/6768-6, name: Alkaline phosphatase, unit: U/L}
      ast: {code: LOINC/1920-8, name: Aspartate transaminase}
      platelet: {code: LOINC/777-3, name: Platelets}
      protime: {code: LOINC/5902-2, name: Prothrombin time, unit: s}
      stage: {name: Histological stage}

  # pbc.csv also has 106 patients who were not randomised, and have no visits. Its other results repeat the first
  # visit's for everyone else, so they are left out.
  enrolment:
    file: pbc.csv
    subject_id: id
    lists_everyone: true
    time: 2000-01-01
    leave_out: [rownames, time, status, ascites, hepato, spiders, edema, bili, chol, albumin, alk.phos, ast, platelet,
                protime, stage]
    columns:
      age: age
      sex: sex
      trt: {holds: category, domain: drug, code: treatment, values: {1: D-penicillamine, 2: placebo}}
      copper: {name: Urine copper, unit: ug/d}
      trig: {code: LOINC/2571-8, name: Triglycerides, unit: mg/dL}
