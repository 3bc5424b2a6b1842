"""The projection method as a Python user would script it: network, 2-fold cross-fit, iminuit fit.

usage: projection.py sklearn|jax TRAINING MIXTURE      (CSV or Parquet; label column `class`; 3 classes)
"""
import json
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

HIDDEN, EPOCHS, BATCH, RATE, BINS = (8, 8), 20, 256, 3e-3, 16


def read_events(path):
    import pyarrow.csv
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(path) if path.endswith(".parquet") else pyarrow.csv.read_csv(path)
    x = np.column_stack([table[c].to_numpy() for c in table.column_names if c != "class"]).astype("f4")
    labels = table["class"].combine_chunks().dictionary_encode()
    return x, np.argsort(np.argsort(labels.dictionary.to_pylist()))[labels.indices.to_numpy()]


def train_sklearn(folds):
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")
    options = dict(batch_size=BATCH, max_iter=EPOCHS, learning_rate_init=RATE, tol=0, random_state=0)
    return [MLPClassifier(HIDDEN, **options).fit(x, y).predict_proba for x, y in folds]


def build_jax_functions():
    import jax
    import jax.numpy as jnp

    def compute_logits(layers, x):
        for w, b in layers[:-1]:
            x = jax.nn.squareplus(x @ w + b, 1)
        return x @ layers[-1][0] + layers[-1][1]

    def compute_loss(layers, x, target):
        return -(jax.nn.log_softmax(compute_logits(layers, x)) * target).sum(1).mean()

    @jax.jit
    def train_network(layers, x, y):
        target = jax.nn.one_hot(y, 3)
        steps = EPOCHS * len(x)

        def apply_adam_step(t, state):
            layers, m, v = state
            batch = t * 1237 % len(x)
            g = jax.grad(compute_loss)(layers, x[batch], target[batch])
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            rate = RATE * (1 - t / steps) * jnp.sqrt(1 - 0.999 ** (t + 1)) / (1 - 0.9 ** (t + 1))
            return jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), layers, m, v), m, v

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.fori_loop(0, steps, apply_adam_step, (layers, zeros, zeros))[0]

    def fit_layers(x, y, hidden):
        rng, sizes, n = np.random.default_rng(0), [x.shape[1], *hidden, 3], len(x) // BATCH * BATCH
        start = [(rng.normal(0, a**-0.5, (a, b)).astype("f4"), np.zeros(b, "f4")) for a, b in zip(sizes, sizes[1:])]
        return jax.block_until_ready(train_network(start, x[:n].reshape(-1, BATCH, sizes[0]), y[:n].reshape(-1, BATCH)))

    return fit_layers, jax.jit(lambda layers, x: jax.nn.softmax(compute_logits(layers, x)))


def train_jax(folds):
    fit_layers, predict = build_jax_functions()

    def train_fold(fold):
        layers = fit_layers(*fold, HIDDEN)
        return lambda x: np.asarray(predict(layers, x))

    return list(ThreadPoolExecutor().map(train_fold, folds))


def fit_fractions(templates, labels, mixture):
    from iminuit import Minuit
    from iminuit.cost import Template

    def compute_axes(p):
        return p[:, 1] - p[:, 2], p[:, 0] / np.sqrt(p[:, 1] * p[:, 2])

    edges = [np.quantile(a[:50_000], np.linspace(0, 1, BINS + 1)[1:-1]) for a in compute_axes(templates)]

    def find_cells(p):
        row, column = (np.searchsorted(e, a) for e, a in zip(edges, compute_axes(p)))
        return row * BINS + column

    cells = find_cells(templates)
    shapes = [np.bincount(cells[labels == k], minlength=BINS**2) for k in range(3)]
    counts = np.bincount(find_cells(mixture), minlength=BINS**2)
    cost = Template(counts, np.arange(BINS**2 + 1), shapes)

    # The yields are almost fully correlated, which spoils HESSE; a total and two fractions are not.
    def compute_cost(total, second, third):
        return cost(*(total * len(mixture) * np.array([1 - second - third, second, third])))

    minuit = Minuit(compute_cost, 1, 1 / 3, 1 / 3).migrad().hesse()
    jacobian = np.array([[0, -1, -1], [0, 1, 0], [0, 0, 1]])
    covariance = jacobian @ np.array(minuit.covariance) @ jacobian.T
    return [1, 0, 0] + jacobian @ np.array(minuit.values), np.sqrt(np.diag(covariance))


if __name__ == "__main__":
    engine, training, mixture = sys.argv[1:]
    timestamps = [time.perf_counter()]
    (x, y), (data, _) = read_events(training), read_events(mixture)
    timestamps.append(time.perf_counter())
    even, odd = {"sklearn": train_sklearn, "jax": train_jax}[engine]([(x[0::2], y[0::2]), (x[1::2], y[1::2])])
    timestamps.append(time.perf_counter())
    fractions, errors = fit_fractions(
        np.vstack([odd(x[0::2]), even(x[1::2])]), np.r_[y[0::2], y[1::2]], np.vstack([odd(data[0::2]), even(data[1::2])])
    )
    timestamps.append(time.perf_counter())
    seconds = dict(zip(["read", "train", "fit"], np.diff(timestamps).round(2)))
    print(json.dumps({"fractions": fractions.tolist(), "errors": errors.tolist(), "seconds": seconds}))
