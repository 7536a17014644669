
# The published comparison of measurements, codes and both: ten times ten folds, which takes long. Fewer `repeats` give a first look.
design: published
comparison: {folds: 10, repeats: 10}
features: {look_back_days: [], data: [codes, measurements], views: [mean, sd, slope, taken, count], levels: all}
models: [forest]
variations:
  - {name: both}
  - {name: measurements, features: {data: measurements}}
  - {name: codes, features: {data: codes}}
