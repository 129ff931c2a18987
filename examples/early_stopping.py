"""A model that depends on its seed, and that stops early by its validation rows.

Run it with `harness run examples/early_stopping.py`. docs/protocol.md explains its verdict.
"""

import copy
import math

from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor
from sklearn.preprocessing import StandardScaler

import harness


@harness.task(
    space={"rate": harness.Float(1e-3, 1e-1, "log")},
    metric="rmse",
    mode="min",
    data=lambda: load_diabetes(return_X_y=True),
    preprocess=StandardScaler(),
    scorer=harness.metrics.rmse,
    trials=20,
)
def early_stopping(config, split):
    model = SGDRegressor(learning_rate="constant", eta0=config["rate"], random_state=config.seed)
    best_error, best_model = math.inf, None
    for _ in range(20):
        model.partial_fit(split.x_train, split.y_train)
        error = harness.metrics.rmse(split.y_val, model.predict(split.x_val))
        if error < best_error:
            best_error, best_model = error, copy.deepcopy(model)
    return {"model": best_model}
