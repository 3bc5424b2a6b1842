plugins: [./index.js] # once installed: ["PLUGIN"]
training:
  generate:
    use: gaussians
    events: 20000
    classes: &classes { a: { mean: [0, 0] }, b: { mean: [2, 0] }, c: { mean: [1, 2] } }
mixture:
  generate: { use: gaussians, events: 10000, classes: *classes, fractions: [0.5, 0.2, 0.3] }
estimators:
  mine: "PART"
  mine-binned: { use: "PART", fitter: poisson }
  built-in: nn-projection
