# Composition against energy. The toy simulation is flat in lgEnergy, and the toy data fall steeply.
derive:
  w: 10 ^ (-1.8 * (lgEnergy - 15)) # from an index of 1 to one of 2.8
  lgElectrons: log10(electrons)
  lgMuons: log10(muons)
features: [lgElectrons, lgMuons, age]
slices: { by: lgEnergy, edges: [15, 15.25, 15.5, 15.75, 16] }
training:
  generate: { use: showers, events: 80000, lgEnergy: [15, 16] }
  weight: w
nuisances:
  muonScale: { transform: { muons: muons * (1 + 0.05 * muonScale) } }
  protonIndex: { weight: 10 ^ (-0.3 * protonIndex * (lgEnergy - 15)), classes: [p] }
mixture:
  generate: { use: showers, events: 50000, lgEnergy: [15, 16], fractions: [5, 2, 1, 2], index: [3.1, 2.8, 2.8, 2.5] }
