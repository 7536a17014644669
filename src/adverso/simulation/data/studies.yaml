# The planted truth. Names are keys of concepts.csv, and indications are problems of care.yaml.
# Model-written, and far commoner than in life so that a small hospital is enough. None of it is clinical evidence.
#
# The log odds of the outcome are `intercept` plus, for each factor, `effect` times its value at the order:
#   age       (years - centre) / per
#   recorded  1 if the concept or a descendant is in the record (in the last `days`, if given)
#   last      (the latest value - centre) / per, or 0 if it was never measured
#   ordered   1 if the ordered product is of this ingredient

nsaid-ulcer:
  share: 0.64
  indications: [osteoarthritis, back_pain, rheumatoid_arthritis, gout]
  products: [ibuprofen_tablet, ibuprofen_low_dose, naproxen_tablet, naproxen_high_dose, diclofenac_tablet, celecoxib_capsule, meloxicam_tablet, ketorolac_tablet, indomethacin_capsule]
  days_supply: 14
  refill_days: 14
  outcomes: [peptic_ulcer, gastric_ulcer, duodenal_ulcer]
  aftermath: [epigastric_pain, gut_bleed, gastroscopy, transfusion, omeprazole_capsule]
  aftermath_labs: {hemoglobin: 8.5}
  intercept: -2.7
  factors:
    - {kind: age, effect: 0.3, centre: 60, per: 10}
    - {kind: recorded, concept: upper_gut, effect: 1.35}
    - {kind: recorded, concept: liver_disease, effect: 1.0}
    - {kind: recorded, concept: antiplatelets, days: 365, effect: 1.0}
    - {kind: recorded, concept: steroids, days: 365, effect: 1.0}
    - {kind: last, concept: hemoglobin, effect: -0.35, centre: 13.5, per: 1}
    - {kind: ordered, concept: ketorolac, effect: 1.1}
    - {kind: ordered, concept: celecoxib, effect: -1.0}

anticoagulant-bleed:
  share: 0.18
  indications: [fibrillation, thrombosis]
  products: [warfarin_tablet, warfarin_high_dose, apixaban_tablet, rivaroxaban_tablet, edoxaban_tablet]
  days_supply: 30
  refill_days: 30
  outcomes: [intracranial_bleed, cerebral_bleed, subarachnoid_bleed, subdural_bleed]
  aftermath: [headache, head_ct, vitamin_k_injection]
  aftermath_labs: {systolic: 185}
  decoys: [traumatic_bleed]
  intercept: -3.1
  factors:
    - {kind: age, effect: 0.3, centre: 60, per: 10}
    - {kind: recorded, concept: stroke, effect: 1.3}
    - {kind: recorded, concept: kidney_disease, effect: 0.8}
    - {kind: recorded, concept: antiplatelets, days: 365, effect: 0.7}
    - {kind: last, concept: systolic, effect: 0.3, centre: 130, per: 10}
    - {kind: ordered, concept: warfarin, effect: 1.0}

chemotherapy-fever:
  share: 0.14
  indications: [cancer]
  products: [cisplatin_injection, carboplatin_injection, cyclophosphamide_injection, docetaxel_injection, doxorubicin_injection, paclitaxel_injection]
  days_supply: 1
  refill_days: 21
  outcomes: [febrile_neutropenia]
  aftermath: [fever, blood_culture, cefepime_injection]
  aftermath_labs: {neutrophils: 0.3}
  intercept: -2.6
  factors:
    - {kind: age, effect: 0.25, centre: 60, per: 10}
    - {kind: recorded, concept: kidney_disease, effect: 1.0}
    - {kind: recorded, concept: liver_disease, effect: 1.0}
    - {kind: last, concept: neutrophils, effect: -0.65, centre: 4.3, per: 1}
    - {kind: ordered, concept: docetaxel, effect: 1.5}
    - {kind: ordered, concept: doxorubicin, effect: 1.2}
