"""The winner of `harness tune` against default histogram boosting, on five tables."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy import stats
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import harness
from harness.automl.task import task_and_profile
from harness.definition.options import Options
from harness.definition.plan import make_plan
from harness.results.model_files import predictions
from harness.table_reader.columns import as_labels

SPLITS = 5
MAX_CATEGORIES = 250  # the most that the peer takes is 255


def tables() -> Iterator[tuple[str, pd.DataFrame, str]]:
    data = Path(os.environ["HARNESS_DATA"])
    yield "diabetes", datasets.load_diabetes(as_frame=True).frame, "target"
    yield "breast cancer", datasets.load_breast_cancer(as_frame=True).frame, "target"
    yield "red wine", harness.read_table(data / "samples/winequality-red.csv"), "quality"
    parts = [harness.read_table(data / f"compas/{part}_compas.csv") for part in ("train", "test")]
    yield "COMPAS", pd.concat(parts, ignore_index=True), "ground_truth"
    yield "Pitchfork", harness.read_table(data / "samples/P4KxSpotify.csv"), "score"


def peer_score(table: pd.DataFrame, target: str, seed: int) -> float:
    """Score default boosting on the training and test rows that `harness tune` uses."""
    task, _ = task_and_profile("peer", "dummy", data=table, target=target)
    data = make_plan(task, Options(seed=seed)).dataset
    assert data is not None and task.scorer is not None
    x = pd.concat([data.x, data.x_test])
    for name in x.select_dtypes("datetime"):
        x[name] = (x[name] - pd.Timestamp(0)).dt.days
    for name in x.select_dtypes("str"):
        labels = as_labels(x[name])
        common = labels.iloc[: data.rows].value_counts().index[:MAX_CATEGORIES]
        x[name] = labels.where(labels.isin(common)).astype("category")
    kind = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
    model = kind(random_state=seed).fit(x.iloc[: data.rows], data.y)
    return task.scorer(data.y_test, predictions(model, x.iloc[data.rows :], probabilities=True))


def main() -> None:
    with harness.session():
        for name, table, target in tables():
            ours, theirs = [], []
            for seed in range(SPLITS):
                with tempfile.TemporaryDirectory() as folder:
                    run = harness.tune(table, target, seed=seed, out=folder, quiet=True)
                    metric, final = run.info["metric"], run.final
                assert final is not None
                ours.append(final["test_mean"][0])
                theirs.append(peer_score(table, target, seed))
            wins = sum(own < peer for own, peer in zip(ours, theirs, strict=True))
            p_value = stats.ttest_rel(ours, theirs).pvalue
            print(
                f"  {name}: {metric} {sum(ours) / SPLITS:.4f} against {sum(theirs) / SPLITS:.4f},"
                f" better on {wins} of {SPLITS}, paired t-test p = {p_value:.3f}"
            )
