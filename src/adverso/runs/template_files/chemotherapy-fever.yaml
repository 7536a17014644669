# Who will have neutropenic fever within four weeks of starting chemotherapy?
# The concept lists are model-written. Check them against your formulary and coding: `adverso concepts STORE WORDS`
# finds codes, and the report lists the products and diagnoses that matched.
kind: predict
title: Neutropenic fever after starting chemotherapy

# Ingredients, with every product that holds one. Methotrexate (1305058) and mercaptopurine (1436650) are left out,
# since they are often given at low doses for arthritis and bowel disease. Add them for a cancer centre's data.
exposure:
  ids:
    # Alkylating agents and platinum
    - 19015523  # bendamustine
    - 1333357   # busulfan
    - 1344905   # carboplatin
    - 1397599   # cisplatin
    - 1310317   # cyclophosphamide
    - 1311409   # dacarbazine
    - 19078187  # ifosfamide
    - 1301267   # melphalan
    - 1318011   # oxaliplatin
    - 1341149   # temozolomide
    # Antimetabolites
    - 1314865   # azacitidine
    - 1337620   # capecitabine
    - 19054825  # cladribine
    - 1311078   # cytarabine
    - 1395557   # fludarabine
    - 955632    # fluorouracil
    - 1314924   # gemcitabine
    - 1304919   # pemetrexed
    # Anthracyclines and topoisomerase inhibitors
    - 1311799   # daunorubicin
    - 1338512   # doxorubicin
    - 1344354   # epirubicin
    - 1350504   # etoposide
    - 19078097  # idarubicin
    - 1367268   # irinotecan
    - 1378509   # topotecan
    # Taxanes and vinca alkaloids
    - 40222431  # cabazitaxel
    - 1315942   # docetaxel
    - 1378382   # paclitaxel
    - 19008264  # vinblastine
    - 1308290   # vincristine
    - 1343346   # vinorelbine

# No fluorouracil cream. `unknown` admits orders without a route: remove it if creams show among the matches.
route: [intravenous, subcutaneous, oral, enteral, nasogastric, unknown]

# Where neutropenia and fever are coded apart, as in ICD-10, this finds few cases. Neutropenia (320073) is the
# nearest outcome there, and a broader one.
outcome:
  ids:
    - 4250734   # febrile neutropenia

risk_days: [1, 28]  # days after the first order, both ends included
washout_days: 365   # observed for a year before it, and free of these drugs
min_age: 18
