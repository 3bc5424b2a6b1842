# Unfolds an energy spectrum for each mass group: every pair of a group and a bin of true energy is a class.
# The toy simulation is flat in lgEnergy, and the toy data fall steeply.
classOrder: [p, CNO, H, VH]
derive:
  lgTrueEnergy: 15.125 + floor(4 * (lgEnergy - 15)) / 4 # the centre of each bin
  w: 10 ^ (-1.8 * (lgEnergy - lgTrueEnergy)) # the slope inside a bin, which the fit cannot find
  lgElectrons: log10(electrons)
  lgMuons: log10(muons)
features: [lgElectrons, lgMuons, age]
training:
  generate: { use: showers, events: 24000, lgEnergy: [15, 16.25] }
  label: [class, lgTrueEnergy]
  weight: w
mixture:
  generate: { use: showers, events: 10000, lgEnergy: [15, 16.25], fractions: [5, 2, 1, 2], index: [3.1, 2.8, 2.8, 2.5] }
estimators:
  best-fit: { fitter: score }
  posterior: { fitter: { use: bayesian, smoothness: auto, keepDraws: true } }
