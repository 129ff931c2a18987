"""Least squares on 18 sets of features of Pitchfork reviews."""

from typing import Any

import harness
from harness.datasets import pitchfork
from harness.estimators.linear import Gram


def results_table(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    if run.final is None:
        return {}
    table = run.refits.merge(run.final, on="trial_id").sort_values("trial_id")
    names = {"param_feature_set": "feature_set", "training_rmse": "training_rmse"}
    names["test_mean"] = "test_rmse"
    return {"part_1.1_results": table[list(names)].rename(columns=names)}


@harness.task(
    name="pitchfork-subsets",
    space="../search_spaces/pitchfork-subsets.yaml",
    metric="rmse",
    mode="min",
    data=pitchfork.load_with_folds,
    validation=harness.GivenFolds(),
    preprocess=pitchfork.encoder(),
    scorer=harness.metrics.rmse,
    refit_on="all",
    search="grid",
    max_steps=1,
    pack_size=100,
    finalists="all",
    deterministic=True,
    summarize=results_table,
)
def pitchfork_subsets(configs: list[harness.Config], split: harness.Split) -> list[Any]:
    gram = Gram(split.x_train, split.y_train)
    sources = [pitchfork.source_column(feature) for feature in split.features or []]
    results = []
    for config in configs:
        wanted = set(config["feature_set"].split("_"))
        if unknown := wanted - set(sources):
            raise ValueError(f"there is no column {unknown.pop()!r}")
        model = gram.least_squares([at for at, source in enumerate(sources) if source in wanted])
        results.append({"model": model, "training_rmse": gram.training_rmse(model)})
    return results
