# Model-written sentences for case_finding.py. {name} is a reaction's name, {signs} its signs and {drug} a drug.
# `training` is learned from, `development` served to debug, and `test` to measure: nothing was changed after it ran.
drugs:
  training: [amoxicillin, ceftriaxone, carbamazepine, allopurinol, lamotrigine, vancomycin]
  development: [amoxicillin, phenytoin, ibuprofen, cefazolin]
  test: [amoxicillin, phenobarbital, sulfasalazine, meropenem, nevirapine, diclofenac]
reactions:
  anaphylaxis:
    names: [anaphylaxis, anaphylactic shock, an anaphylactic reaction]
    signs: ['hives, wheeze and a falling blood pressure', swollen lips and circulatory collapse]
  dress:
    names: [DRESS, DRESS syndrome, drug-induced hypersensitivity syndrome]
    signs: ['a widespread eruption, eosinophilia and deranged liver enzymes', a puffy face with atypical lymphocytes]
  sjs:
    names: [Stevens-Johnson syndrome, SJS]
    signs: [target lesions and mucosal erosions, crusted lips with dusky macules]
  ten:
    names: [toxic epidermal necrolysis, TEN]
    signs: [sheets of skin detachment and a positive Nikolsky sign, peeling of half the body surface]
cases:
  training:
    - The patient developed {name} after {drug}.
    - '{name} due to {drug} was diagnosed on the ward.'
    - Soon after starting {drug} she was found to have {name}.
    - The course was complicated by {name}, attributed to {drug}.
    - '{drug} was stopped because of {signs}.'
    - He had {signs} while on {drug}, in keeping with {name}.
  development:
    - '{drug} precipitated {name}, and he was moved to intensive care.'
    - She went on to have {name} with no other explanation than {drug}.
    - We treated her for {name} brought on by {drug}.
    - There were {signs} following {drug}.
    - Probable {name} secondary to {drug}.
    - He had no allergies on record but suffered {name} when given {drug}.
    - The consultant's final opinion was {name} from {drug}.
    - Exposure to {drug} led to {name} that needed urgent care.
    - This was a clear episode of {name}, and {drug} must not be given again.
    - On day three {name} set in, with {drug} the only new medicine.
    - Her {name} was put down to {drug} and reported to pharmacovigilance.
    - A dose of {drug} was followed by {signs}.
    - He met the criteria for {name} and {drug} was withdrawn at once.
    - '{name} from {drug} kept him in hospital for a further week.'
    - She survived {name} caused by {drug} without lasting harm.
    - Nurses recorded {signs}, and the registrar recognised {name}.
  test:
    - A week into {drug} he came down with {name}.
    - The ward team recorded {name} and named {drug} as the culprit.
    - '{name} complicated her treatment with {drug}.'
    - She spent six days in intensive care with {name} linked to {drug}.
    - Skin and blood findings established {name}, so {drug} was ceased.
    - He reacted to {drug} with {name}.
    - 'Discharge diagnosis: {name} ({drug}).'
    - Her second dose of {drug} set off {name}.
    - Overnight she showed {signs}, which the specialist called {name}.
    - '{drug} was blamed for {signs}.'
denials:
  training:
    - No sign of {name}.
    - There was no evidence of {name} after {drug}.
    - She denies {name}.
  development:
    - '{name} was ruled out.'
    - '{name} was considered but excluded.'
    - He took {drug} and never developed {name}.
    - There were no features to suggest {name}.
    - She did not meet criteria for {name}.
    - He remained free of {name} on {drug}.
    - The picture was not consistent with {name}.
    - '{name} due to {drug} was thought unlikely.'
    - Her mother had {name} after {drug}.
    - He was counselled about {name} before starting {drug}.
    - We looked for {name} and found none.
    - The eruption after {drug} did not amount to {name}.
    - Nothing in the examination pointed towards {name}.
    - '{name} was on our minds, though the work-up did not bear it out.'
    - At no stage did {drug} give rise to {name}.
    - Dermatology saw her and discounted {name}.
    - The findings fell well short of {name}.
    - '{name} has not been a problem with {drug}.'
    - A diagnosis of {name} could not be sustained.
    - Neither {name} nor any milder reaction followed {drug}.
    - His brother once nearly died of {name}.
    - Written information on the warning signs of {name} went home with her.
    - '{drug} was completed uneventfully, without a hint of {name}.'
    - Fears of {name} proved groundless.
    - The team is satisfied that this is something other than {name}.
    - Should {name} appear, {drug} is to be stopped.
    - Repeated checks for {name} were all negative.
    - It is hard to believe that this represents {name}.
  test:
    - Serial examinations never turned up any hint of {name}.
    - '{name} was briefly entertained and then dropped.'
    - There is little here to make one think of {name}.
    - The course of {drug} passed without {name}.
    - Her presentation lacks the hallmarks of {name}.
    - We are confident that she does not have {name}.
    - '{name} appears very improbable on these results.'
    - An aunt is said to have had {name} with {drug}.
    - The pharmacist went over the symptoms of {name} with him.
    - Biopsy findings spoke against {name}.
    - '{name} was not borne out by the blood tests.'
    - Call the clinic at once in the event of {name}.
    - He has so far been spared {name}.
    - The consultant saw no grounds for diagnosing {name}.
    - Early talk of {name} came to nothing.
    - This rash is a far cry from {name}.
