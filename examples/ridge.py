"""Ridge regression on five folds, with a test score.

Run it with `harness run examples/ridge.py`.
"""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import harness


@harness.task(
    space={"alpha": harness.Float(0.01, 100, "log")},
    metric="rmse",
    mode="min",
    data=lambda: load_diabetes(return_X_y=True, as_frame=True),
    validation=harness.KFold(5),
    preprocess=StandardScaler(),
    scorer=harness.metrics.rmse,
    deterministic=True,
    trials=10,
)
def ridge(config, split):
    return {"model": Ridge(config["alpha"]).fit(split.x_train, split.y_train)}
