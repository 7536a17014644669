
# The published nine learners, by the share of features kept: ten times ten folds, which takes long. Fewer `repeats` give a first look.
design: published
comparison: {folds: 10, repeats: 10}
features: {look_back_days: [], data: [codes, measurements], views: [mean, sd, slope, taken, count], levels: all}
models: [forest, tree, svm_poly, svm_rbf, logistic, neighbours, adaboost, bagging, naive_bayes]
variations:
  features.keep: [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1]
