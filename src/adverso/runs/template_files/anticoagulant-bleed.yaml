# Who will have a non-traumatic intracranial haemorrhage within four weeks of starting an oral anticoagulant?
# The concept lists are model-written. Check them against your formulary and coding: `adverso concepts STORE WORDS`
# finds codes, and the report lists the products and diagnoses that matched.
kind: predict
title: Intracranial haemorrhage after starting an oral anticoagulant

# Ingredients, with every product that holds one. Heparins are left out, since most first orders are flushes or
# prophylaxis, and so is aspirin, which is no anticoagulant.
exposure:
  ids:
    - 19024063  # acenocoumarol
    - 43013024  # apixaban
    - 45775372  # dabigatran
    - 40228152  # dabigatran etexilate
    - 45892847  # edoxaban
    - 19033934  # phenindione
    - 40241331  # rivaroxaban
    - 1310149   # warfarin

route: [oral, enteral, nasogastric, unknown]  # `unknown` admits orders without a route

outcome:
  ids:
    - 439847    # intracranial haemorrhage
    - 376713    # cerebral haemorrhage
    - 432923    # subarachnoid haemorrhage
    - 439040    # subdural haemorrhage
  exclude:  # bleeds after an injury, which the vocabulary also files under the above
    ids:
      - 4132546           # traumatic brain injury
    codes:
      - SNOMED/417746004  # traumatic injury
      - ICD10/S06         # intracranial injury, where it is the source code

risk_days: [1, 28]  # days after the first order, both ends included
washout_days: 365   # observed for a year before it, and free of these drugs
min_age: 18
