"""Building blocks for a task whose model is monotone in some features. See tasks/auto.py."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    QuantileTransformer,
    StandardScaler,
)

from harness.definition.config import Config
from harness.errors import unknown
from harness.estimators.packs import in_lockstep
from harness.results.charts import Chart
from harness.results.run import Run
from harness.results.saved_model import has_model, load_model
from harness.splitting.dataset import Dataset, Split

FAMILIES = ("network", "boosting")
# What one network of a pack needs on a GPU, with room to spare. Boosting gains nothing there.
GPU_MIB = {"network": 16}
CURVE_ROWS, CURVE_POINTS = 200, 21
# None of these ever reverses the order of a feature's values, so each keeps a model monotone.
TRANSFORMS = {
    "none": None,
    "minmax": MinMaxScaler(),
    "standard": StandardScaler(),
    "log": make_pipeline(
        FunctionTransformer(np.arcsinh, feature_names_out="one-to-one"),
        StandardScaler(with_std=False),
    ),
    "quantile": QuantileTransformer(n_quantiles=100, subsample=None),
}


def monotone_options(
    monotonicity: Mapping[Any, int], scorer: Callable[[Any, Any], float]
) -> dict[str, Any]:
    """The options of `harness.task` that go with `train_monotone`, to be passed with `**`.

    `scorer` is a function of `harness.metrics`, and sets the task's metric and mode too.
    The task's space needs a `family` from `FAMILIES` and a `preprocess` from `TRANSFORMS`.
    Finalists are refitted on all training rows, and the report charts each monotone feature.
    """
    return {
        "metric": scorer.__name__,
        "mode": vars(scorer)["mode"],
        "scorer": scorer,
        "preprocess": TRANSFORMS,
        "family": "family",
        "refit_on": "all",
        "gpu_mib": GPU_MIB,
        "summarize": response_curves(list(monotonicity)),
    }


def train_monotone(
    configs: Sequence[Config],
    split: Split,
    monotonicity: Mapping[Any, int],
    *,
    batch_size: int,
    target: str = "raw",
) -> Iterator[list[dict[str, Any]]]:
    """Train a pack of monotone networks or boosted trees, as the configs' `family` says.

    Yields a result for each config after every step. `monotonicity` maps feature names or positions
    to +1 or -1. `batch_size` is for networks. `target` is "raw", "standard", "log" or "class".
    """
    if (family := configs[0]["family"]) not in FAMILIES:
        raise ValueError(unknown("family", family, FAMILIES))
    if family == "boosting":
        from harness.estimators.boosting import train_boosting

        options: dict[str, Any] = {"monotonicity": monotonicity, "classifier": target == "class"}
        return in_lockstep(configs, lambda config: train_boosting(config, split, **options))
    from harness.models import train_networks

    return train_networks(
        configs, split, monotonicity=monotonicity, batch_size=batch_size, target=target
    )


def response_curves(features: Sequence[str | int]) -> Callable[[Run, Dataset], dict[str, Chart]]:
    """Make a task's `summarize` function, which charts mean prediction against each feature."""
    return partial(_response_curves, list(features))


def _response_curves(features: list[str | int], run: Run, dataset: Dataset) -> dict[str, Chart]:
    if not features or not has_model(run):
        return {}
    model = load_model(run)
    rows = dataset.x.sample(min(CURVE_ROWS, dataset.rows), random_state=0)
    percentiles, curves = np.linspace(0, 100, CURVE_POINTS), []
    for key in features:
        feature = key if isinstance(key, str) else dataset.x.columns[key]
        values = np.nanpercentile(dataset.x[feature].astype(float), percentiles)
        varied = pd.concat([rows.assign(**{feature: value}) for value in values])
        mean = model.outputs(varied).reshape(CURVE_POINTS, -1).mean(axis=1)
        curve = {"feature": feature, "percentile": percentiles, "value": values, "prediction": mean}
        curves.append(pd.DataFrame(curve))
    return {"response_curves": Chart(pd.concat(curves), "percentile", "prediction", by="feature")}
