"""Seeded mixes of estimator, pipeline, grid, scorer, labels, weights and splitter."""

import random
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import stats
from sklearn import ensemble, linear_model, metrics, model_selection, neighbors, svm, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

ROWS, COLUMNS = 90, list("abcd")
SEEDED = {"random_state": 0}
BOOSTED = {"n_estimators": 6, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
STOPPING = {"n_iter_no_change": 1, "tol": 0.02, **SEEDED}

CLASSIFIERS = [
    (linear_model.LogisticRegression(**SEEDED), {"C": [0.01, 1, -1]}),
    (linear_model.RidgeClassifier(**SEEDED), {"class_weight": [None, "balanced"]}),
    (svm.SVC(**SEEDED), {"C": np.array([0.1, 10]), "kernel": ("linear", "rbf")}),
    (svm.SVC(kernel="precomputed", **SEEDED), {"C": [0.01, 1]}),
    (neighbors.KNeighborsClassifier(), {"n_neighbors": [1, 7]}),
    (tree.DecisionTreeClassifier(**SEEDED), {"max_depth": [1, 3, None]}),
    (ensemble.RandomForestClassifier(4, **SEEDED), {"max_depth": [1, 4]}),
    (ensemble.GradientBoostingClassifier(n_estimators=4, **SEEDED), {"subsample": [0.6, 1.0]}),
    (
        ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=4, **STOPPING),
        {"early_stopping": [True, False]},
    ),
    (LGBMClassifier(**BOOSTED), {"num_leaves": [2, 5], "colsample_bytree": [0.5]}),
]
REGRESSORS = [
    (linear_model.Ridge(**SEEDED), {"alpha": [0.1, 30, -1]}),
    (linear_model.PoissonRegressor(), {"alpha": [0.01, 3]}),
    (svm.SVR(kernel="precomputed"), {"C": [0.01, 1]}),
    (neighbors.KNeighborsRegressor(), {"n_neighbors": range(1, 9, 4)}),
    (tree.DecisionTreeRegressor(**SEEDED), {"max_depth": [1, 3]}),
    (ensemble.ExtraTreesRegressor(**SEEDED), {"n_estimators": [1, 5]}),
    (ensemble.BaggingRegressor(n_estimators=4, **SEEDED), {"max_features": [0.5, 1.0]}),
    (ensemble.GradientBoostingRegressor(n_estimators=12, **STOPPING), {"max_depth": [1, 2]}),
    (LGBMRegressor(**BOOSTED), {"learning_rate": [0.05, 0.5], "colsample_bytree": [0.5]}),
]
SEVERAL_TARGETS = (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
SEVERAL_TARGETS += (tree.DecisionTreeClassifier, ensemble.RandomForestClassifier)
SEVERAL_TARGETS += (linear_model.Ridge, ensemble.ExtraTreesRegressor)
LABELS = [(0, 1), (1, 2), (-1, 1), (False, True), ("no", "yes"), (3, 5, 9), ("c", "a", "b")]


@dataclass
class Mix:
    estimator: Any
    grid: Any
    x: Any
    y: Any
    search: dict  # scoring, refit and cv
    groups: Any = None
    weights: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    sampled: bool = False
    scheduler: str = "none"


def make_mix(seed):
    """Call it under `config_context(enable_metadata_routing=True)`, so that it can set requests."""
    pick, numbers = random.Random(seed), np.random.default_rng(seed)
    models = pick.choice([CLASSIFIERS, CLASSIFIERS, REGRESSORS])
    model, grid = pick.choice(models)
    model, x = clone(model), numbers.normal(size=(ROWS, len(COLUMNS)))
    y = _labels(pick, model, x[:, :2] + numbers.normal(0, 0.6, (ROWS, 2)))
    mix = Mix(model, grid, x, y, _scoring(pick, model, y))
    mix.scheduler = pick.choice(["none", "none", "asha"])
    if get_tags(model).input_tags.pairwise:
        mix.x = x @ x.T
    else:
        _put_in_a_container(pick, mix)
        _put_in_a_pipeline(pick, mix, models)
    _choose_splitter(pick, mix)
    if pick.random() < 0.35:
        _weigh(pick, mix, model, numbers.uniform(0.1, 3, ROWS))
    return mix


def _labels(pick, model, signal):
    if isinstance(model, SEVERAL_TARGETS) and pick.random() < 0.25:
        return (signal > 0).astype(int) if is_classifier(model) else signal
    total = signal.sum(axis=1)
    if not is_classifier(model):
        return np.exp(total / 3)
    names = np.array(pick.choice(LABELS))
    return names[total.argsort().argsort() * len(names) // ROWS]


def variety(model, x, y):
    return -np.unique(model.predict(x), return_counts=True)[1].max() / len(y)


def two_scores(model, x, y, sample_weight=None):
    return {"first": variety(model, x, y), "own": model.score(x, y)}


def second_best(results):
    name = next(key for key in results if key.startswith("rank_"))
    return int(np.argsort(results[name], kind="stable")[:2][-1])


def _scoring(pick, model, y):
    if not is_classifier(model):
        names = ["r2", "neg_mean_absolute_error", "neg_root_mean_squared_error"]
        made = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.8, greater_is_better=False)
    elif y.ndim == 2 or len(set(y)) > 2:
        names = ["accuracy", "f1_macro", "jaccard_weighted"]
        names += ["roc_auc_ovr", "neg_log_loss"] * (y.ndim == 1 and hasattr(model, "predict_proba"))
        made = metrics.make_scorer(metrics.fbeta_score, beta=2, average="macro")
    else:
        names = ["balanced_accuracy", "roc_auc", "matthews_corrcoef"]
        names += ["average_precision", "f1"] * (y.dtype.kind != "U")
        names += ["neg_log_loss"] * hasattr(model, "predict_proba")
        made = metrics.make_scorer(
            metrics.average_precision_score,
            response_method=("decision_function", "predict_proba"),
            pos_label=pick.choice(np.unique(y).tolist()),
        )
    first, second = pick.sample(names, 2)
    return pick.choice(
        [
            {},
            *[{"scoring": first}] * 4,
            *[{"scoring": made}] * 2,
            {"scoring": variety},
            {"scoring": two_scores, "refit": "own"},
            {"scoring": [first, second], "refit": second},
            {"scoring": {"made": made, "named": first}, "refit": "made"},
            {"scoring": (first, second), "refit": pick.choice([False, second_best])},
        ]
    )


def _put_in_a_container(pick, mix):
    kind = pick.choice(["array", "list", "frame", "frame", "sparse"])
    if kind == "frame":
        index = pick.sample(range(1000), ROWS)
        mix.x = pd.DataFrame(mix.x, index, COLUMNS)
        mix.y = (pd.Series if mix.y.ndim == 1 else pd.DataFrame)(mix.y, index)
    elif kind == "sparse" and get_tags(mix.estimator).input_tags.sparse:
        mix.x = scipy.sparse.csr_matrix(mix.x * (abs(mix.x) > 0.3))
    elif kind == "list" and not isinstance(mix.estimator, LGBMClassifier | LGBMRegressor):
        mix.x, mix.y = mix.x.tolist(), mix.y.tolist()


def _put_in_a_pipeline(pick, mix, models):
    kind, model = pick.choice(["bare", "flat", "nested", "swapped", "by name"]), mix.estimator
    prefix, steps = "last__", [("scale", MaxAbsScaler()), ("last", model)]
    if kind == "nested":
        prefix = "last__last__"
        steps = [("reduce", TruncatedSVD(3, **SEEDED)), ("last", Pipeline(steps))]
    elif kind == "by name" and isinstance(mix.x, pd.DataFrame):
        mix.settings["transform_output"] = "pandas"  # without which the scaler drops the names
        steps.insert(1, ("columns", make_column_transformer(("passthrough", ["b", "a"]))))
    if kind != "bare":
        mix.estimator = Pipeline(steps)
        mix.grid = {prefix + name: values for name, values in mix.grid.items()}
    if kind == "swapped":
        others = [each for each, _ in models if not get_tags(each).input_tags.pairwise]
        swapped = {"last": [clone(each) for each in pick.sample(others, 2)]}
        mix.grid = pick.choice([swapped, [mix.grid, swapped | {"scale": ["passthrough"]}]])
    elif isinstance(model, svm.SVC | linear_model.LogisticRegression) and pick.random() < 0.5:
        mix.grid = mix.grid | {next(iter(mix.grid)): stats.loguniform(0.01, 10)}
        mix.sampled = True


def _choose_splitter(pick, mix):
    rows = np.arange(ROWS)
    mix.search["cv"] = cv = pick.choice(
        [
            None,
            2,
            3,
            model_selection.KFold(2, shuffle=True, **SEEDED),
            model_selection.ShuffleSplit(2, test_size=0.3, **SEEDED),
            model_selection.RepeatedKFold(n_splits=2, n_repeats=1, **SEEDED),
            model_selection.GroupKFold(2),
            model_selection.LeaveOneGroupOut(),
            model_selection.TimeSeriesSplit(2),
            model_selection.PredefinedSplit(rows % 3 - 1),
            [(rows[30:], rows[:30])],
        ]
    )
    if "Group" in type(cv).__name__:
        mix.groups = rows % 4


def _weigh(pick, mix, model, weights):
    if mix.estimator is model and pick.random() < 0.7:
        mix.weights = (
            {"sample_weight": weights} if has_fit_parameter(model, "sample_weight") else {}
        )
    elif pick.random() < 0.3 and mix.estimator is not model:
        path = "last__last" if "last__last" in mix.estimator.get_params() else "last"
        mix.weights = {f"{path}__sample_weight": weights}
    elif has_fit_parameter(model, "sample_weight"):
        mix.settings["enable_metadata_routing"] = True
        model.set_fit_request(sample_weight="for_fit")
        name = "accuracy" if is_classifier(model) else "r2"
        scorer = metrics.get_scorer(name).set_score_request(sample_weight="for_score")
        mix.search = {"cv": mix.search["cv"], "scoring": scorer}
        mix.weights = {"for_fit": weights, "for_score": weights[::-1]}
