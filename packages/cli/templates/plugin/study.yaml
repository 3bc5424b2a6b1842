plugins: [./index.js] # once installed: ["PLUGIN"]
data:
  generate:
    use: gaussians
    events: 20000
    classes: { a: { mean: [0, 0] }, b: { mean: [2, 0] }, c: { mean: [1, 2] } }
protocol: { use: uniform, mixtures: 50, events: 1000 }
repeats: 2
estimators:
  mine: "PART"
  mine-binned: { use: "PART", fitter: poisson }
  built-in: nn-projection
