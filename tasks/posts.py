"""A small network that forecasts a social post's clicks and engagements."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import harness
from harness import metrics
from harness.datasets import facebook
from harness.estimators.encoding import TableEncoder

MAX_CATEGORIES = 50


def scores_by_output(actual: pd.DataFrame, forecast: np.ndarray) -> dict[str, float]:
    scores = {"accuracy": metrics.forecast_accuracy(actual, forecast)}
    outputs = list(zip(actual, forecast.reshape(actual.shape).T, strict=True))
    for prefix, scorer in (("smape", metrics.smape), ("log_ratio", metrics.log_accuracy_ratio)):
        scores |= {f"{prefix}_{name}": scorer(actual[name], values) for name, values in outputs}
    return scores


def against_baseline(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    final = run.final
    if final is None or "test_accuracy" not in final:
        return {}
    baseline = final[final["param_family"] == "median"]
    return {
        column.replace("_", " ", 2): f"{final[column][0]:.4f}"
        + "".join(f" (the median gives {score:.4f})" for score in baseline[column].head(1))
        for column in ["test_accuracy", *(f"test_smape_{name}" for name in dataset.y)]
    }


@harness.task(
    space="../search_spaces/posts.yaml",
    metric="smape",
    mode="min",
    data=facebook.load,
    validation=harness.KFold(5),
    preprocess={
        "1-of-C": TableEncoder(max_categories=MAX_CATEGORIES),
        "1-of-(C-1)": TableEncoder(max_categories=MAX_CATEGORIES, drop_first=True),
    },
    scorer=metrics.smape,
    refit_on="all",
    extra_scorer=scores_by_output,
    family="family",
    deterministic=["median"],
    max_steps=100,
    patience=3,
    trials=32,
    pack_size=16,
    summarize=against_baseline,
)
def posts(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    if configs[0]["family"] == "median":
        model = DummyRegressor(strategy="median").fit(split.x_train, split.y_train.to_numpy())
        yield [{"model": model, "done": True} for _ in configs]
        return
    from harness.models import train_networks

    yield from train_networks(
        configs, split, batch_size=64, target="log", epochs_per_step=100, desired_loss=0.01
    )
