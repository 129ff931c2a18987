"""Histogram gradient boosting as a stepped trainable."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from harness.definition.config import Config
from harness.estimators.staging import GrowingEnsemble, stage_ends
from harness.splitting.dataset import Split

SETTINGS = ("max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization", "max_features")
# Each fit bins the data again, so a stage multiplies the trees by this, up to ASHA's next rung.
GROWTH = 3


def train_boosting(
    config: Config,
    split: Split,
    *,
    trees_per_step: int = 10,
    monotonicity: Mapping[Any, int] | None = None,
    classifier: bool = False,
) -> Iterator[dict[str, Any]]:
    """Train one boosted model, and yield its validation predictions every `trees_per_step` trees.

    The config holds `shrinkage` (the learning rate) and any of scikit-learn's `SETTINGS`.
    `monotonicity` maps feature names or positions to +1 or -1.
    """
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

    # A refit is never pruned, so it needs only one stage.
    first = config.last_step if split.refit and config.last_step else GROWTH
    growing, done = GrowingEnsemble(model), 0
    for end in stage_ends(first, GROWTH, config.last_step):
        model.set_params(max_iter=end * trees_per_step)  # a saved model states its own size
        growing.grow(model.max_iter, split.x_train, split.y_train)
        staged = (model.staged_predict_proba if classifier else model.staged_predict)(split.x_val)
        at_steps = itertools.islice(staged, (done + 1) * trees_per_step - 1, None, trees_per_step)
        for step, predicted in enumerate(at_steps, start=done + 1):
            predicted = predicted[:, 1] if predicted.shape[1:] == (2,) else predicted
            yield {"predictions": predicted, "model": partial(with_trees, step * trees_per_step)}
        done = end
