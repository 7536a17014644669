# Predict your own labels from what was on record at each row's time.
kind: labelled

# A table with `label`, and either `subject_id` with `prediction_time`, or `visit_id`, or `note_id`. It may have a
# `split` (train, validation or test) and a sampling `weight`. The path is relative to this file.
labels: labels.csv
models: [logistic, boosting]

# positive: died                   # the label that counts as a case, unless labels are 1 and 0, or yes and no
# reading: {dates: day-first}      # for a file with dates like 01/02/2024; also `encoding`
# features:
#   exclude: {codes: [LOCAL/score]}  # hide whatever was recorded because of the label
