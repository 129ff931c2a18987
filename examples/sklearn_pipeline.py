"""Tune a scikit-learn pipeline, and get a test score and a saved model.

Run it with `harness run examples/sklearn_pipeline.py`.
"""

from scipy.stats import loguniform
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import harness

task = harness.from_sklearn(
    make_pipeline(StandardScaler(), SVC()),
    {"svc__C": loguniform(0.01, 100), "svc__kernel": ["linear", "rbf"]},
    data=lambda: load_breast_cancer(return_X_y=True),
)
