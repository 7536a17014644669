# Who will have a peptic ulcer within four weeks of starting an oral NSAID?
# The concept lists are model-written. Check them against your formulary and coding: `adverso concepts STORE WORDS`
# finds codes, and the report lists the products and diagnoses that matched.
kind: predict
title: Peptic ulcer after starting an NSAID

# Ingredients, with every product that holds one. Aspirin (1112807) is left out: most of it is low-dose antiplatelet
# treatment, which the models then see as a co-medication.
exposure:
  ids:
    - 19029393  # aceclofenac
    - 1118084   # celecoxib
    - 1124300   # diclofenac
    - 1195492   # etodolac
    - 19011355  # etoricoxib
    - 1156378   # flurbiprofen
    - 1177480   # ibuprofen
    - 1178663   # indomethacin
    - 1185922   # ketoprofen
    - 1136980   # ketorolac
    - 1150345   # meloxicam
    - 1113648   # nabumetone
    - 1115008   # naproxen
    - 1146810   # piroxicam
    - 1236607   # sulindac

# No gels, patches or eye drops. `unknown` admits orders without a route: remove it if gels show among the matches.
route: [oral, enteral, nasogastric, unknown]

outcome:
  ids:
    - 4027663   # peptic ulcer
    - 4265600   # gastric ulcer
    - 4198381   # duodenal ulcer

risk_days: [1, 28]  # days after the first order, both ends included
washout_days: 365   # observed for a year before it, and free of these drugs
min_age: 18
