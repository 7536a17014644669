# The studies that each scenario has, and how they differ from studies.yaml. Model-written; not clinical evidence.

planted:
  nsaid-ulcer: {}
  anticoagulant-bleed: {}
  chemotherapy-fever: {}

"null":
  nsaid-ulcer: {intercept: -1.3862943611198906, factors: []}  # a risk of 0.2 for everyone
  anticoagulant-bleed: {intercept: -1.3862943611198906, factors: []}
  chemotherapy-fever: {intercept: -1.3862943611198906, factors: []}

order:
  nsaid-ulcer:
    share: 0.99
    intercept: -1.7346010553881064  # a risk of 0.15, or with the factor 0.85
    factors:
      - {kind: later_than, concept: esophagitis, other: diverticular_disease, effect: 3.4692021107762128}
