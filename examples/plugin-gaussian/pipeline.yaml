# Classes with one mean and different widths, which no straight cut can tell apart.
plugins: [./gaussian.ts]
training:
  generate:
    use: gaussians
    events: 20000
    classes: &classes
      narrow: { mean: [0, 0, 0], sigma: 1 }
      wide: { mean: [0, 0, 0], sigma: 2 }
mixture:
  generate: { use: gaussians, events: 10000, classes: *classes, fractions: [0.7, 0.3] }
estimators:
  gaussian: gaussian
  unbinned: { use: gaussian, fitter: score, projector: { ridge: 0.0001 } }
  network: nn-projection
