"""The three Pitchfork studies in plain scikit-learn, on two cores."""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from harness.datasets import pitchfork
from harness.definition.catalog import find_space
from harness.space.from_yaml import read_space


def encoded(x: Any, y: Any, x_held: Any, y_held: Any) -> tuple[Any, ...]:
    """Dense, since on sparse input Ridge and least squares are only approximate."""
    encoder = pitchfork.encoder().set_params(sparse_threshold=0).fit(x)
    sources = np.array(list(map(pitchfork.source_column, encoder.get_feature_names_out())))
    return encoder.transform(x), y, encoder.transform(x_held), y_held, sources


def score(model: Any, split: tuple[Any, ...], columns: list[str] | None = None) -> float:
    x, y, x_held, y_held, sources = split
    if columns:
        x, x_held = (table[:, np.isin(sources, columns)] for table in (x, x_held))
    return root_mean_squared_error(y_held, clone(model).fit(x, y).predict(x_held))


def main(results: Path) -> None:
    warnings.filterwarnings("ignore", "Found unknown categories")
    data = pitchfork.load_with_folds()
    splits = [
        encoded(data.x[~held], data.y[~held], data.x[held], data.y[held])
        for held in (data.folds == fold for fold in range(5))
    ] + [encoded(data.x, data.y, data.x_test, data.y_test)]
    parallel = Parallel(n_jobs=2)

    sets = read_space(find_space("pitchfork-subsets")).describe()["feature_set"]["values"]
    parallel(
        delayed(score)(LinearRegression(), s, each.split("_")) for each in sets for s in splits
    )

    in_order = pitchfork.load()
    whole = encoded(in_order.x, in_order.y, in_order.x_test, in_order.y_test)
    alpha = LassoCV(cv=10, random_state=1, n_jobs=2).fit(*whole[:2]).alpha_
    score(Lasso(alpha, precompute=True), whole)

    def trees(criterion: str) -> list[Any]:
        options = {"criterion": criterion, "random_state": 0}
        return [DecisionTreeRegressor(max_depth=depth, **options) for depth in (20, 10, 5)]

    models = trees("squared_error") + [Ridge(10.0**power) for power in range(-5, 6)]
    models += [KNeighborsRegressor(count) for count in (1, 5, 10, 15)]
    parallel(delayed(score)(model, split) for model in models for split in splits)

    started = time.perf_counter()
    parallel(delayed(score)(model, split) for model in trees("absolute_error") for split in splits)
    results.write_text(json.dumps({"absolute_error_seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
