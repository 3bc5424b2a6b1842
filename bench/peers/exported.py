"""pyhf's fit and asymptotic test of a workspace, as JSON.

usage: exported.py WORKSPACE.json VALUE
"""
import json
import sys

import pyhf

pyhf.set_backend("numpy", pyhf.optimize.minuit_optimizer(tolerance=1e-3))
with open(sys.argv[1]) as file:
    workspace = pyhf.Workspace(json.load(file))
model = workspace.model()
data = workspace.data(model)
best = pyhf.infer.mle.fit(data, model)
cls, expected = pyhf.infer.hypotest(float(sys.argv[2]), data, model, return_expected=True)
statistic = pyhf.infer.test_statistics.q0(
    0, data, model, model.config.suggested_init(), model.config.suggested_bounds(), model.config.suggested_fixed()
)
print(
    json.dumps(
        {
            "estimate": float(best[model.config.poi_index]),
            "significance": float(statistic) ** 0.5,
            "cls": float(cls),
            "expectedCls": float(expected),
        }
    )
)
