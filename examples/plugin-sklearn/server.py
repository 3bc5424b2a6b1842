"""Trains and applies scikit-learn classifiers for sklearn.ts, until its input ends.

A message is one line of JSON, whose key `byteCounts` gives the lengths of the binary buffers that follow it.
"""

import importlib
import json
import os
import pickle
import sys
from collections import OrderedDict

MAX_CACHED_MODELS = 32

# A verbose classifier prints to standard output, so replies use a copy of that descriptor.
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

models = OrderedDict()


def create_estimator(config, seed):
    """Instantiates `config["classifier"]`. A parameter that has that key too is a nested estimator."""
    module_name, _, class_name = config["classifier"].rpartition(".")
    estimator_class = getattr(importlib.import_module(module_name), class_name)
    if not (isinstance(estimator_class, type) and issubclass(estimator_class, BaseEstimator)):
        raise TypeError(f"{config['classifier']} is not a scikit-learn estimator class")
    parameters = {
        name: create_estimator(value, seed) if isinstance(value, dict) and "classifier" in value else value
        for name, value in config.get("parameters", {}).items()
    }
    estimator = estimator_class(**parameters)
    if estimator.get_params(deep=False).get("random_state", 0) is None:
        estimator.set_params(random_state=seed)
    return estimator


def read_features(columns):
    return np.column_stack([np.frombuffer(column) for column in columns])


def train_model(request, buffers):
    labels, weights = np.frombuffer(buffers[0], np.uint16), np.frombuffer(buffers[1])
    features = read_features(buffers[2:])
    classifier = create_estimator(request, request["seed"])
    if not is_classifier(classifier):
        raise TypeError(f"{request['classifier']} is not a classifier")
    transformers = [StandardScaler()] if request["standardise"] else []
    if not get_tags(classifier).input_tags.allow_nan:
        transformers.insert(0, SimpleImputer(add_indicator=True, keep_empty_features=True))
    for transformer in transformers:
        features = transformer.fit_transform(features)
    # The templates keep the true weights, so to clip or to ignore them here costs only precision.
    if len(weights) > 0 and has_fit_parameter(classifier, "sample_weight"):
        weights = weights.clip(0) / weights.clip(0).mean()
        classifier.fit(features, labels, sample_weight=weights)
    else:
        weights = None
        classifier.fit(features, labels)
    is_balanced = getattr(classifier, "class_weight", None) in ("balanced", "balanced_subsample")
    priors = np.bincount(labels, weights, request["classCount"]).astype(float)
    return {}, [pickle.dumps((transformers, classifier, np.ones_like(priors) if is_balanced else priors))]


def predict_probabilities(classifier, features):
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(features)
    if not hasattr(classifier, "decision_function"):
        return classifier.predict(features)[:, None] == classifier.classes_
    scores = classifier.decision_function(features)
    return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores, axis=1)


def project_events(request, buffers):
    """`buffers[0]` is the pickled model, or is empty if the caller expects it to be cached."""
    key = request["key"]
    if key not in models and len(buffers[0]) == 0:
        return {"needsModel": True}, []
    models[key] = models.pop(key, None) or pickle.loads(buffers[0])
    if len(models) > MAX_CACHED_MODELS:
        models.popitem(last=False)
    transformers, classifier, priors = models[key]
    features = read_features(buffers[1:])
    for transformer in transformers:
        features = transformer.transform(features)
    # A projector's posteriors are for equally likely classes, and may not all be 0.
    posteriors = np.full((len(features), len(priors)), 1e-300)
    probabilities = np.nan_to_num(predict_probabilities(classifier, features))
    posteriors[:, classifier.classes_] += probabilities / np.where(priors > 0, priors, np.inf)[classifier.classes_]
    return {}, [(posteriors / posteriors.sum(axis=1, keepdims=True)).tobytes()]


for line in sys.stdin.buffer:
    request = json.loads(line)
    buffers = [sys.stdin.buffer.read(count) for count in request["byteCounts"]]
    try:
        reply, outputs = {"train": train_model, "project": project_events}[request["action"]](request, buffers)
    except Exception as error:
        reply, outputs = {"error": f"{type(error).__name__}: {error}"}, []
    header = json.dumps({**reply, "byteCounts": [len(output) for output in outputs]})
    replies.writelines([header.encode(), b"\n", *outputs])
    replies.flush()
