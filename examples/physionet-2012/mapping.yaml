# PhysioNet/Computing in Cardiology Challenge 2012: the first 48 hours of ICU stays, a file for each stay.
#
#   adverso ingest physionet-2012/ store --mapping examples/physionet-2012/mapping.yaml
#
# The data has no dates. Every stay is taken to start at 2000-01-01 00:00, so 48 hours is 2000-01-03 00:00:00.
# Give that as the prediction_time in a labels table, with the RecordID as subject_id. Rows at 48:00 are then seen.
# The Outcomes files are not imported: death, survival and length of stay are labels, and must never be features.
tables:
  stays:
    file: set-*               # sets A and B, as .tar.gz files or as folders
    subject_id: file name
    time: {offset: Time, unit: hours, since: 2000-01-01 00:00}
    code: Parameter
    value: Value
    leave_out: [RecordID]
    defaults: {holds: result, missing: [-1]}
    codes:
      Age: age
      Gender: {holds: sex, values: {0: female, 1: male}}
      ICUType:
        holds: category
        values: {1: coronary care, 2: cardiac surgery recovery, 3: medical, 4: surgical}
      Albumin: {unit: g/dL}
      ALP: {name: Alkaline phosphatase, unit: U/L}
      ALT: {name: Alanine transaminase, unit: U/L}
      AST: {name: Aspartate transaminase, unit: U/L}
      Bilirubin: {unit: mg/dL}
      BUN: {name: Blood urea nitrogen, unit: mg/dL}
      Cholesterol: {unit: mg/dL}
      Creatinine: {unit: mg/dL}
      DiasABP: {name: Invasive diastolic pressure, unit: mmHg}
      FiO2: {name: Fraction of inspired oxygen}
      GCS: {name: Glasgow Coma Scale}
      Glucose: {unit: mg/dL}
      HCO3: {name: Bicarbonate, unit: mmol/L}
      HCT: {name: Haematocrit, unit: "%"}
      Height: {unit: cm}
      HR: {name: Heart rate, unit: /min}
      K: {name: Potassium, unit: mEq/L}
      Lactate: {unit: mmol/L}
      MAP: {name: Invasive mean arterial pressure, unit: mmHg}
      MechVent: {holds: yes_no, name: Mechanical ventilation, domain: procedure}
      Mg: {name: Magnesium}
      Na: {name: Sodium, unit: mEq/L}
      NIDiasABP: {name: Non-invasive diastolic pressure, unit: mmHg}
      NIMAP: {name: Non-invasive mean arterial pressure, unit: mmHg}
      NISysABP: {name: Non-invasive systolic pressure, unit: mmHg}
      PaCO2: {name: Arterial carbon dioxide pressure, unit: mmHg}
      PaO2: {name: Arterial oxygen pressure, unit: mmHg}
      pH: {name: Arterial pH}
      Platelets: {unit: /nL}
      RespRate: {name: Respiratory rate, unit: /min}
      SaO2: {name: Arterial oxygen saturation, unit: "%"}
      SysABP: {name: Invasive systolic pressure, unit: mmHg}
      Temp: {name: Temperature, unit: Cel}
      TroponinI: {name: Troponin I, unit: ug/L}
      TroponinT: {name: Troponin T, unit: ug/L}
      Urine: {name: Urine output, unit: mL}
      WBC: {name: White cell count, unit: /nL}
      Weight: {unit: kg}
