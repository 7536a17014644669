
# The published comparison of the views of a measurement: ten times ten folds, which takes long. Fewer `repeats` give a first look.
design: published
comparison: {folds: 10, repeats: 10}
features: {look_back_days: [], data: [measurements], views: [mean, sd, slope, taken, count], levels: all}
models: [forest]
variations:
  - {name: all views}
  - {name: mean, features: {views: mean}}
  - {name: sd, features: {views: sd}}
  - {name: slope, features: {views: slope}}
  - {name: taken, features: {views: taken}}
  - {name: count, features: {views: count}}
