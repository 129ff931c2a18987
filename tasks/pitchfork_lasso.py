"""The lasso path on Pitchfork reviews, and the coefficients that survive."""

from typing import Any

import numpy as np
import pandas as pd

import harness
from harness.datasets import pitchfork
from harness.estimators.linear import Gram

EXTREMES = 3


def alpha_path(x: pd.DataFrame, y: np.ndarray) -> dict[str, Any]:
    """`LassoCV`'s grid: 100 steps down to a thousandth of the alpha that zeroes every weight."""
    largest = Gram(pitchfork.encoder().fit_transform(x), y).largest_lasso_alpha
    return {"alpha": harness.Choice(np.geomspace(largest, largest / 1000, 100).tolist())}


def coefficients(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    path = run.leaderboard.rename(columns={"param_alpha": "alpha", "score": "rmse"})
    path = path.sort_values("alpha")[["alpha", "rmse", "nonzero"]]
    found: dict[str, Any] = {"lasso_path": harness.Chart(path, "alpha", "rmse", log_x=True)}
    if run.final is None:
        return found
    saved = harness.load_model(run)
    features = saved.preprocess.get_feature_names_out()
    table = pd.DataFrame({"feature": features, "coefficient": saved.model.coef_})
    table.insert(0, "column", table["feature"].map(pitchfork.source_column))
    table = table.sort_values("coefficient", ascending=False)
    found["non-zero coefficients"] = f"{np.count_nonzero(table['coefficient'])} of {len(table)}"
    found["training RMSE"] = run.refits["training_rmse"][0]
    extremes = []
    for column in ("reviewauthor", "artist", "genre"):
        own = table[table["column"] == column]
        extremes += [own.head(EXTREMES), own.tail(EXTREMES)]
        for end, row in (("highest", own.iloc[0]), ("lowest", own.iloc[-1])):
            name = row["feature"].removeprefix(f"{column}_")
            name = "none given" if name == "nan" else name
            found[f"{end} {column}"] = f"{name} ({row['coefficient']:+.3f})"
    chart = harness.Chart(pd.concat(extremes), "feature", "coefficient", by="column", kind="bar")
    return found | {"coefficients": table, "extreme_coefficients": chart}


@harness.task(
    name="pitchfork-lasso",
    space=harness.FromData(alpha_path),
    metric="rmse",
    mode="min",
    data=pitchfork.load,
    validation=harness.KFold(10, shuffle=False),
    preprocess=pitchfork.encoder(),
    scorer=harness.metrics.rmse,
    refit_on="all",
    search="grid",
    max_steps=1,
    pack_size=100,
    finalists=1,
    deterministic=True,
    summarize=coefficients,
)
def pitchfork_lasso(configs: list[harness.Config], split: harness.Split) -> list[Any]:
    gram = Gram(split.x_train, split.y_train)
    return [
        {
            "model": model,
            "training_rmse": gram.training_rmse(model),
            "nonzero": np.count_nonzero(model.coef_),
        }
        for model in gram.lasso([config["alpha"] for config in configs])
    ]
