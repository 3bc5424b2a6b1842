# Both papers' methods and the usual baselines, on three overlapping normal classes.
data:
  generate:
    use: gaussians
    events: 3000
    classes: { a: { mean: [0, 0] }, b: { mean: [1.8, 0] }, c: { mean: [0.9, 1.5], sigma: 0.6 } }
protocol: { use: uniform, mixtures: 25, events: 300 }
repeats: 4
estimators:
  score: nn-projection
  poisson: { fitter: poisson }
  bootstrap: bootstrap-bayes
  confusion: { fitter: confusion }
  em: { fitter: em }
  kde: { fitter: kde }
  hellinger: { fitter: hellinger }
  count: { fitter: count }
