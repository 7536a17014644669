
# The published comparison of ICD and ATC levels: ten times ten folds, which takes long. Fewer `repeats` give a first look.
design: published
comparison: {folds: 10, repeats: 10}
features: {look_back_days: [], data: [codes], views: [mean, sd, slope, taken, count], levels: all}
models: [forest]
variations:
  features.levels: [all, 1, 2, 3, 4]
