"""Trees, ridge and nearest neighbours on five given folds of Pitchfork reviews."""

from functools import partial
from typing import Any

import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

import harness
from harness.datasets import pitchfork
from harness.estimators.linear import Gram
from harness.estimators.neighbors import neighbor_means
from harness.estimators.trees import Tree

Configs = list[harness.Config]


def trees(configs: Configs, split: harness.Split) -> list[Any]:
    deepest = max(config["max_depth"] for config in configs)
    grown = {
        criterion: Tree(criterion, deepest).fit(split.x_train, split.y_train)
        for criterion in {config["criterion"] for config in configs}
    }
    return [{"model": grown[config["criterion"]].cut(config["max_depth"])} for config in configs]


def ridges(configs: Configs, split: harness.Split) -> list[Any]:
    gram = Gram(split.x_train, split.y_train)
    return [{"model": gram.ridge(config["alpha"])} for config in configs]


def neighbors(configs: Configs, split: harness.Split) -> list[Any]:
    counts = [config["n_neighbors"] for config in configs]
    means = neighbor_means(split.x_train, split.y_train, split.x_val, max(counts))
    return [
        {
            "predictions": means[:, count - 1],
            "model": partial(KNeighborsRegressor(count).fit, split.x_train, split.y_train),
        }
        for count in counts
    ]


def results_table(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    if run.final is None:
        return {}
    rows = run.leaderboard.merge(run.final[["trial_id", "test_mean"]]).sort_values("trial_id")

    def spelt(row: pd.Series) -> str:
        params = row.filter(like="param_").drop("param_model").dropna()
        texts = params.map(lambda value: value if isinstance(value, str) else f"{value:g}")
        return " ".join(f"{name.removeprefix('param_')}={text}" for name, text in texts.items())

    table = {
        "model_name": rows["param_model"],
        "hyperparameter_setting": rows.apply(spelt, axis=1),
        "mean_training_rmse": rows["score"],
        "sd_training_rmse": rows["score_std"],
        "test_rmse": rows["test_mean"],
    }
    return {"part_1.4_results": pd.DataFrame(table)}


@harness.task(
    name="pitchfork-cv",
    space="../search_spaces/pitchfork-cv.yaml",
    metric="rmse",
    mode="min",
    data=pitchfork.load_with_folds,
    validation=harness.GivenFolds(),
    preprocess=pitchfork.encoder(),
    scorer=harness.metrics.rmse,
    refit_on="all",
    family="model",
    search="grid",
    max_steps=1,
    pack_size=100,
    finalists="all",
    deterministic=True,
    summarize=results_table,
)
def pitchfork_cv(configs: Configs, split: harness.Split) -> list[Any]:
    return {"DTR": trees, "Ridge": ridges, "KNN": neighbors}[configs[0]["model"]](configs, split)
