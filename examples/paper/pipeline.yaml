# The example of Garrido et al. (1997), with mixfit's defaults.
training:
  generate: { use: gaussians, events: 750000, fractions: [1, 1, 1] }
mixture:
  generate: { use: gaussians, events: 250000, fractions: [0.4, 0.2, 0.4] }
