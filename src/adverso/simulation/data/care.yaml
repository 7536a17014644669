# What the synthetic patients have, and how they are treated. Names are keys of concepts.csv.
# Model-written to look plausible. None of it is clinical evidence.

# Lasting problems. `share` have one at 60, and its log odds rise by `per_decade`. Each patient keeps one of its
# `diagnoses`, takes each of its `drugs` with the given chance, and has their lab values moved by `labs`.
problems:
  hypertension: {share: 0.42, per_decade: 0.5, diagnoses: [hypertension], drugs: {lisinopril_tablet: 0.5, amlodipine_tablet: 0.4}, labs: {systolic: 16}, procedures: [ecg]}
  hyperlipidemia: {share: 0.3, per_decade: 0.3, diagnoses: [hyperlipidemia], drugs: {atorvastatin_tablet: 0.5, simvastatin_tablet: 0.25}}
  diabetes: {share: 0.2, per_decade: 0.3, diagnoses: [type_2_diabetes, diabetic_neuropathy], drugs: {metformin_tablet: 0.8}, labs: {a1c: 2.2, weight: 9}}
  coronary_disease: {share: 0.18, per_decade: 0.5, diagnoses: [coronary_disease], drugs: {aspirin_tablet: 0.8, clopidogrel_tablet: 0.35}, procedures: [ecg, echo]}
  heart_failure: {share: 0.08, per_decade: 0.6, diagnoses: [heart_failure, congestive_failure], drugs: {furosemide_tablet: 0.8}, labs: {creatinine: 0.15}, procedures: [echo, chest_xray]}
  fibrillation: {share: 0.03, per_decade: 0.6, diagnoses: [fibrillation], drugs: {digoxin_tablet: 0.25}, procedures: [ecg]}
  thrombosis: {share: 0.01, diagnoses: [vein_thrombosis, pulmonary_embolism]}
  stroke: {share: 0.12, per_decade: 0.5, diagnoses: [infarct, transient_ischemia], drugs: {clopidogrel_tablet: 0.5}}
  kidney_disease: {share: 0.17, per_decade: 0.45, diagnoses: [kidney_stage_2, kidney_stage_3, kidney_stage_4], labs: {creatinine: 0.8, hemoglobin: -0.8, potassium: 0.3}}
  liver_disease: {share: 0.12, diagnoses: [cirrhosis, fatty_liver, hepatitis_c], labs: {alt: 35, albumin: -0.5, platelets: -60}}
  lung_disease: {share: 0.15, per_decade: 0.1, diagnoses: [asthma, emphysema], drugs: {montelukast_tablet: 0.5, prednisone_tablet: 0.55}, procedures: [chest_xray]}
  upper_gut: {share: 0.28, per_decade: 0.1, diagnoses: [reflux, gastritis, dyspepsia], drugs: {omeprazole_capsule: 0.5}, procedures: [gastroscopy]}
  osteoarthritis: {share: 0.12, per_decade: 0.5, diagnoses: [osteoarthritis, knee_arthritis, hip_arthritis], drugs: {acetaminophen_tablet: 0.4, diclofenac_gel: 0.2}, procedures: [physiotherapy]}
  rheumatoid_arthritis: {share: 0.03, diagnoses: [rheumatoid_arthritis], drugs: {prednisone_tablet: 0.7}, labs: {hemoglobin: -0.5}}
  back_pain: {share: 0.08, diagnoses: [back_pain], drugs: {acetaminophen_tablet: 0.3, oxycodone_tablet: 0.15}, procedures: [physiotherapy]}
  gout: {share: 0.04, per_decade: 0.2, diagnoses: [gout], drugs: {allopurinol_tablet: 0.6}}
  osteoporosis: {share: 0.06, per_decade: 0.6, diagnoses: [osteoporosis], drugs: {alendronate_tablet: 0.6}}
  depression: {share: 0.13, per_decade: -0.1, diagnoses: [depression], drugs: {sertraline_tablet: 0.7}}
  hypothyroidism: {share: 0.08, per_decade: 0.2, diagnoses: [hypothyroidism], drugs: {levothyroxine_tablet: 0.9}}
  anemia: {share: 0.08, per_decade: 0.2, diagnoses: [anemia], drugs: {iron_tablet: 0.6}, labs: {hemoglobin: -1.8}, procedures: [colonoscopy]}
  alcoholism: {share: 0.05, per_decade: -0.1, diagnoses: [alcoholism], labs: {alt: 15}}
  cancer: {share: 0.02, per_decade: 0.4, diagnoses: [breast_cancer, lung_cancer, colon_cancer, lymphoma], drugs: {ondansetron_tablet: 0.2}, labs: {albumin: -0.3, weight: -4}}

# The passing reason for a visit, and what is done about it.
complaints:
  outpatient:
    - [bronchitis, amoxicillin_capsule]
    - [sinusitis]
    - [urine_infection, nitrofurantoin_capsule]
    - [ankle_sprain, diclofenac_gel]
    - [headache, acetaminophen_tablet]
    - [cough, chest_xray]
    - [fatigue]
    - [constipation]
    - [dermatitis]
  inpatient:
    - [pneumonia, chest_xray, ceftriaxone_injection, heparin_flush]
    - [sepsis, blood_culture, ceftriaxone_injection, heparin_flush]
    - [forearm_fracture, oxycodone_tablet]
    - [gallstone, ondansetron_tablet, heparin_flush]

# A value is the patient's own level (`mean`, spread `between` patients) plus noise (`within`), and never below `floor`.
# `share` of outpatient visits measure it; every stay does.
labs:
  hemoglobin: {unit: g_dl, mean: 13.8, between: 1.2, within: 0.5, floor: 5, decimals: 1, share: 0.35}
  creatinine: {unit: mg_dl, mean: 0.9, between: 0.15, within: 0.08, floor: 0.3, decimals: 2, share: 0.3}
  platelets: {unit: thousand_ul, mean: 255, between: 50, within: 20, floor: 10, decimals: 0, share: 0.2}
  neutrophils: {unit: thousand_ul, mean: 4.3, between: 1.3, within: 0.5, floor: 0.5, decimals: 1, share: 0.3}
  albumin: {unit: g_dl, mean: 4.2, between: 0.3, within: 0.15, floor: 1.5, decimals: 1, share: 0.15}
  systolic: {unit: mm_hg, mean: 124, between: 12, within: 7, floor: 70, decimals: 0, share: 0.45}
  potassium: {unit: mmol_l, mean: 4.2, between: 0.25, within: 0.2, floor: 2.5, decimals: 1, share: 0.12}
  alt: {unit: unit_l, mean: 26, between: 8, within: 5, floor: 4, decimals: 0, share: 0.12}
  a1c: {unit: percent, mean: 5.4, between: 0.35, within: 0.2, floor: 4, decimals: 1, share: 0.1}
  weight: {unit: kg, mean: 78, between: 13, within: 1.5, floor: 38, decimals: 1, share: 0.15}
