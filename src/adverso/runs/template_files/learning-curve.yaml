
# How much do more patients help? Each size is a part of the next, and `null` stands for all who can be learned from.
variations:
  training_patients: [null, 4000, 2000, 1000, 500]
