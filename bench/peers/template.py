"""Seconds of CPU time for one warm fit of iminuit's Template, with its errors and, for "minos", each yield's interval.

usage: template.py HISTOGRAMS.json hesse|minos
"""
import json
import sys
import time

import numpy as np
from iminuit import Minuit
from iminuit.cost import Template

with open(sys.argv[1]) as file:
    histograms = json.load(file)
data = np.array(histograms["data"], float)
templates = np.array([np.stack([template["sumw"], template["sumw2"]], axis=-1) for template in histograms["templates"]], float)
if np.array_equal(templates[..., 0], templates[..., 1]):
    templates = templates[..., 0]
edges = np.arange(len(data) + 1)


def fit_templates():
    minuit = Minuit(Template(data, edges, templates), *[data.sum() / len(templates)] * len(templates))
    minuit.limits = (0, None)
    minuit.migrad().hesse()
    if sys.argv[2] == "minos":
        minuit.minos()
    assert minuit.valid


for _ in range(100):
    fit_templates()
start, fits = time.process_time(), 0
while time.process_time() - start < 1:
    fit_templates()
    fits += 1
print((time.process_time() - start) / fits)
