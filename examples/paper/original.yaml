# The paper's own set-up: a 10-7-6-2 sigmoid network trained by back-propagation, and a binned Poisson fit.
# The templates are too noisy for all 400 bins, so the fit merges them, and its errors exceed the paper's.
plugins: [./true-densities.ts]
training:
  generate: { use: gaussians, events: 750000, fractions: [1, 1, 1] }
mixture:
  generate: { use: gaussians, events: 300000, fractions: [1, 1, 1] }
estimators:
  true-densities: true-densities
  paper:
    use: nn-projection
    projector: { use: brain, hidden: [7, 6] }
    fitter: { use: poisson, bins: 20 }
