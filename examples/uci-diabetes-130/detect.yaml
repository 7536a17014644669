# Miscoded drug reactions in the Diabetes 130-US Hospitals data. Import it with mapping.yaml, and then:
#
#   adverso run examples/uci-diabetes-130/detect.yaml --data store --out run
#
# Most of its ICD-9 codes have only three digits, so they have no siblings, and each task names its comparison.
kind: detect
same_visit: true  # most patients have one stay, so there is nothing before it
events:
  - {name: Drug-induced mental disorder, cases: {codes: [ICD9/292]}, against: {codes: [ICD9/293]}}
  - {name: Drug dermatitis, cases: {codes: [ICD9/693]}, against: {codes: [ICD9/692, ICD9/695, ICD9/708]}}
  - {name: Adverse effect of a cardiovascular drug, cases: {codes: [ICD9/E942]}, against: {codes: [ICD9/458]}}
  - {name: Adverse effect of a hormone or antidiabetic, cases: {codes: [ICD9/E932]}, against: {codes: [ICD9/250.8]}}
features: {look_back_days: []}  # its dates are made up
