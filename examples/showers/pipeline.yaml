# Tables 2 and 3 of Chilingarian and Zazian (1990), on toy showers: the error matrix and the recovered fractions.
training:
  generate: { use: showers, events: 800 }
mixture:
  generate: { use: showers, events: 500, fractions: { p: 0.37, CNO: 0.272, H: 0.168, VH: 0.189 } }
estimators:
  parzen: bootstrap-bayes
  mean-matrix: { use: bootstrap-bayes, average: matrix }
  neighbours: { use: bootstrap-bayes, projector: knn }
