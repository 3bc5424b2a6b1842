"""Events a second of the JAX loop of projection.py, once it is compiled.

usage: training.py WIDTH...      (the hidden layers)
"""
import sys
import time

import numpy as np
from projection import BATCH, EPOCHS, build_jax_functions

events, hidden = 1464 * BATCH, [int(width) for width in sys.argv[1:]]
rng = np.random.default_rng(0)
x, y = rng.normal(size=(events, 10)).astype("f4"), rng.integers(3, size=events)
fit_layers, _ = build_jax_functions()
fit_layers(x, y, hidden)
start = time.process_time()
fit_layers(x, y, hidden)
print(EPOCHS * events / (time.process_time() - start))
