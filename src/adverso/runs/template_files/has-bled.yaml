
# A points score to compare the models with: HAS-BLED, as far as codes and results give it. The mapping is
# model-written. It leaves out the point for a labile INR, which nobody has before their first anticoagulant.
points:
  name: HAS-BLED
  items:
    - {concepts: {ids: [3004249]}, above: 160, within_days: 365}  # systolic pressure
    - any_of:                                                     # kidneys
        - {concepts: {ids: [3016723]}, above: 2.26, unit: mg/dL}  # creatinine
        - {concepts: {ids: [3016723]}, above: 200, unit: umol/L}
        - {concepts: {codes: [SNOMED/46177005]}}                  # end-stage renal disease
    - {concepts: {codes: [SNOMED/19943007]}}                      # cirrhosis
    - {concepts: {codes: [SNOMED/230690007]}}                     # stroke
    - {concepts: {ids: [192671, 439777]}}                         # gastrointestinal bleeding or anaemia
    - {min_age: 66}
    - {concepts: {ids: [1112807, 1322184, 1177480, 1115008, 1124300]}, within_days: 90}  # antiplatelets or NSAIDs
    - {concepts: {ids: [4218106]}}                                # alcoholism
