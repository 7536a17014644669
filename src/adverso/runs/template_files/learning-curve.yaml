
# How much do more patients help? Each size is a part of the next.
variations:
  - {name: all patients}
  - {name: 4000 patients, training_patients: 4000}
  - {name: 2000 patients, training_patients: 2000}
  - {name: 1000 patients, training_patients: 1000}
  - {name: 500 patients, training_patients: 500}
