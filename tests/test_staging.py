import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from harness.adapters.staging import fit_in_stages

X, Y = make_classification(150, 6, flip_y=0.2, random_state=0)
WEIGHTS = np.linspace(0.1, 3, 150)


def stages_of(model, **params):
    stages = fit_in_stages(model, lambda: model.fit(X, Y, **params), steps=9, factor=3)
    return [(outputs(model), finished) for _, finished in stages]


def outputs(model):
    return getattr(model, "decision_function", getattr(model, "predict_proba", None))(X + 0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "last",
    [
        ensemble.RandomForestClassifier(10, random_state=0),
        ensemble.RandomForestClassifier(10, class_weight="balanced", random_state=0),
        ensemble.ExtraTreesClassifier(10, warm_start=True, random_state=0),
        ensemble.ExtraTreesClassifier(10, random_state=np.random.RandomState(0)),
        ensemble.BaggingClassifier(max_samples=0.9, random_state=0),
        ensemble.IsolationForest(n_estimators=10, contamination=0.1, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=10, subsample=0.5, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=10, random_state=np.random.RandomState(0)),
        ensemble.HistGradientBoostingClassifier(max_iter=10, max_features=0.5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_fit_in_stages_ends_as_a_plain_fit_does(last):
    pipeline = make_pipeline(StandardScaler(), make_pipeline(StandardScaler(), last))
    weights = {f"pipeline__{type(last).__name__.lower()}__sample_weight": WEIGHTS}
    staged, plain = clone(pipeline), clone(pipeline).fit(X, Y, **weights)
    stages = stages_of(staged, **weights)
    assert [finished for _, finished in stages] == [False] * 8 + [True]
    assert not np.allclose(stages[0][0], stages[-1][0])
    assert stages[-1][0] == pytest.approx(outputs(plain))
    assert vars(staged[-1][-1]).keys() == vars(plain[-1][-1]).keys()
    for name in ("warm_start", "n_estimators", "max_iter"):
        assert getattr(staged[-1][-1], name, None) == getattr(last, name, None)


@pytest.mark.parametrize("patience", range(1, 7))
@pytest.mark.parametrize(
    "booster",
    [
        ensemble.GradientBoostingClassifier(n_estimators=27, learning_rate=0.5),
        ensemble.HistGradientBoostingClassifier(
            max_iter=27, learning_rate=0.5, early_stopping=True
        ),
    ],
    ids=["exact", "histogram"],
)
def test_early_stopping_ends_the_stages_where_it_ends_a_plain_fit(booster, patience):
    staged = clone(booster).set_params(n_iter_no_change=patience, random_state=0)
    plain = clone(staged).fit(X, Y)
    assert len(plain.train_score_) < 27
    last_outputs, finished = stages_of(staged)[-1]
    assert finished and last_outputs == pytest.approx(outputs(plain))
    assert staged.get_params() == plain.get_params()


def test_the_steps_before_the_ensemble_are_fitted_once():
    fits = []

    class Counting(FunctionTransformer):
        def fit(self, x, y=None):
            fits.append(len(x))
            return super().fit(x, y)

    assert len(stages_of(make_pipeline(Counting(), ensemble.RandomForestClassifier(9)))) == 9
    assert fits == [150]


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LGBMClassifier(n_estimators=9, verbose=-1),
        ensemble.AdaBoostClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_other_models_are_finished_by_one_fit(model):
    [(found, finished)] = stages_of(clone(model))
    assert finished and found == pytest.approx(outputs(clone(model).fit(X, Y)))
