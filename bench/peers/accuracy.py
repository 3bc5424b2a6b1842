"""Cross-validates scikit-learn's default network in five folds. usage: accuracy.py TRAINING.csv"""

import sys
import warnings

import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

warnings.simplefilter("ignore", ConvergenceWarning)
table = pd.read_csv(sys.argv[1])
labels = table.pop("class").to_numpy()
posteriors = cross_val_predict(MLPClassifier(random_state=1), scale(table), labels, cv=5, method="predict_proba")
print(posteriors.mean(axis=0))
