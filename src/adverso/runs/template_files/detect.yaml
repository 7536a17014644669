# Which diagnoses were caused by a drug, but not coded so? The run's suspected.csv lists them for review.
kind: detect

# Without `events`, these are the 27 standard ICD-10 codes, each against the other codes of its category.
# events:
#   - ICD10/T88.7
#   - {name: Drug rash, cases: {codes: [ICD10/L27.0, ICD9/693.0]}}
#   - {name: Drug delirium, cases: {codes: [ICD9/292]}, against: {codes: [ICD9/293]}}
# same_visit: true     # models also see the rest of the diagnosis's own visit
# atc_map: atc.csv     # columns `code` and `atc`, for drugs whose ATC class the store does not know
