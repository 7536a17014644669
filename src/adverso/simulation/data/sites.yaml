# How each hospital differs from the first. Names are keys of concepts.csv. Model-written; not clinical evidence.

first: {}

second:
  number: 1
  # Recorded under a local code that the hierarchy files below a concept of the first hospital.
  refined: [reflux, fatty_liver, kidney_stage_3, transient_ischemia, hypertension, type_2_diabetes, knee_arthritis, asthma,
            gastric_ulcer, naproxen_tablet, aspirin_tablet, apixaban_tablet, carboplatin_injection, atorvastatin_tablet]
  # Recorded under a local code with no ancestor. None is an exposure, an outcome or a risk factor.
  unmapped: [hyperlipidemia, depression, sinusitis, fatigue, dermatitis, ankle_sprain, levothyroxine_tablet,
             amlodipine_tablet, amoxicillin_capsule, sertraline_tablet, ecg, chest_xray]
  # These double each study's mean risk. `order` has none, since its mean risk is already a half.
  intercepts:
    planted: {nsaid-ulcer: -1.447, anticoagulant-bleed: -2.016, chemotherapy-fever: -1.368}
    "null": {nsaid-ulcer: -0.4054651081081644, anticoagulant-bleed: -0.4054651081081644, chemotherapy-fever: -0.4054651081081644}
