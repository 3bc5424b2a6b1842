# Classes with one mean and different widths, through three of scikit-learn's classifiers.
plugins: [./sklearn.ts]
training:
  generate:
    use: gaussians
    events: 4000
    classes: &classes
      narrow: { mean: [0, 0, 0], sigma: 1 }
      wide: { mean: [0, 0, 0], sigma: 2 }
mixture:
  generate: { use: gaussians, events: 5000, classes: *classes, fractions: [0.7, 0.3] }
estimators:
  quadratic:
    projector: { use: sklearn, classifier: sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis }
  forest:
    projector:
      use: sklearn
      classifier: sklearn.ensemble.RandomForestClassifier
      parameters: { n_estimators: 20, min_samples_leaf: 10 }
  neighbours:
    projector: { use: sklearn, classifier: sklearn.neighbors.KNeighborsClassifier }
    select:
      sweep: { projector.parameters.n_neighbors: [1, 30] }
      protocol: { mixtures: 20, events: 500 }
