"""Histogram gradient boosting as a stepped trainable."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from harness.definition.config import Config
from harness.splitting.dataset import Split

SETTINGS = ("max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization", "max_features")
# Each fit bins the data anew, so trees are grown this many times over, to ASHA's next rung.
GROWTH = 3


def train_boosting(
    config: Config,
    split: Split,
    *,
    trees_per_step: int = 10,
    monotonicity: Mapping[Any, int] | None = None,
    classifier: bool = False,
) -> Iterator[dict[str, Any]]:
    """The config holds `shrinkage`, and any of `SETTINGS` under scikit-learn's names."""
    kind = HistGradientBoostingClassifier if classifier else HistGradientBoostingRegressor
    model = kind(
        learning_rate=config["shrinkage"],
        monotonic_cst=list(split.indicator(monotonicity)) if monotonicity else None,
        early_stopping=False,
        random_state=config.seed,
        **{name: config[name] for name in SETTINGS if name in config},
    )

    def with_trees(trees: int) -> Any:
        if trees == model.max_iter:
            return model
        return clone(model).set_params(max_iter=trees).fit(split.x_train, split.y_train)

    done = 0
    while True:
        goal = max(1, done) * GROWTH
        if config.last_step:
            goal = config.last_step if split.refit else min(goal, config.last_step)
        model.set_params(max_iter=goal * trees_per_step, warm_start=True)
        model.fit(split.x_train, split.y_train).set_params(warm_start=False)
        staged = (model.staged_predict_proba if classifier else model.staged_predict)(split.x_val)
        at_steps = itertools.islice(staged, (done + 1) * trees_per_step - 1, None, trees_per_step)
        for step, predicted in enumerate(at_steps, start=done + 1):
            predicted = predicted[:, 1] if predicted.shape[1:] == (2,) else predicted
            yield {"predictions": predicted, "model": partial(with_trees, step * trees_per_step)}
        done = goal
