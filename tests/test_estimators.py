"""Each shared computation against the scikit-learn estimator that it stands for."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from harness import Config, Split
from harness.estimators.boosting import train_boosting
from harness.estimators.encoding import TableEncoder
from harness.estimators.linear import Gram, signed_linear_model
from harness.estimators.monotone import TRANSFORMS
from harness.estimators.neighbors import neighbor_means
from harness.estimators.trees import Tree

GENERATOR = np.random.default_rng(0)
X = np.c_[GENERATOR.normal(3, 1, (600, 4)), np.eye(80)[GENERATOR.integers(80, size=600)]]
Y = X[:, 0] - 2 * X[:, 1] + 3 * X[:, 5] + GENERATOR.normal(size=600)
both_layouts = pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_matrix])


@both_layouts
def test_one_gram_matrix_gives_least_squares_ridge_and_lasso(layout):
    gram, columns = Gram(layout(X), Y), list(range(2, 84))
    expected = LinearRegression().fit(X[:, columns], Y)
    assert gram.least_squares(columns).coef_[columns] == pytest.approx(expected.coef_, abs=1e-8)
    ridge = gram.ridge(3)
    assert ridge.predict(X) == pytest.approx(Ridge(3).fit(X, Y).predict(X))
    assert gram.training_rmse(ridge) == pytest.approx(np.std(ridge.predict(X) - Y))
    for alpha, model in zip([0.01, 0.5], gram.lasso([0.01, 0.5]), strict=True):
        assert model.coef_ == pytest.approx(Lasso(alpha).fit(X, Y).coef_, abs=1e-3)


def test_a_signed_linear_model_holds_a_weight_at_zero_against_its_sign():
    free = signed_linear_model(X[:, :2], Y, 1, [1, -1], classifier=False)
    assert free.coef_ == pytest.approx(Ridge(1).fit(X[:, :2], Y).coef_, abs=1e-3)
    held = signed_linear_model(X[:, :2], Y > -3, 1, [-1, -1], classifier=True)
    assert held.coef_[0, 0] == 0 > held.coef_[0, 1]


@both_layouts
def test_one_query_gives_every_k(layout):
    means = neighbor_means(layout(X[:500]), Y[:500], layout(X[500:]), 7)
    for count in (1, 4, 7):
        expected = KNeighborsRegressor(count).fit(X[:500], Y[:500]).predict(X[500:])
        assert means[:, count - 1] == pytest.approx(expected)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_one_tree_gives_every_depth(criterion):
    y = np.round(Y * 1.07, 1) ** 3  # few levels, with uneven gaps so that splits rarely tie
    deep = Tree(criterion, 8).fit(X, y)
    for depth in (1, 3):
        expected = DecisionTreeRegressor(criterion=criterion, max_depth=depth).fit(X, y).predict(X)
        assert np.abs(deep.cut(depth).predict(X) - y).mean() == pytest.approx(
            np.abs(expected - y).mean()
        )


def test_a_boosting_step_reports_what_its_model_predicts():
    steps = train_boosting(
        Config({"shrinkage": 0.1}), Split(X, Y, X[:20], Y[:20]), trees_per_step=2
    )
    for step, result in enumerate(islice(steps, 4), start=1):
        model = result["model"]()
        assert model.n_iter_ == 2 * step
        assert result["predictions"] == pytest.approx(model.predict(X[:20]))


@pytest.mark.parametrize("name", [name for name in TRANSFORMS if name != "none"])
def test_each_input_transform_keeps_order(name):
    fitted = clone(TRANSFORMS[name]).fit(np.round(np.exp(X[:, :1]) - 20))
    assert (np.diff(fitted.transform(np.linspace(-500, 500, 2001)[:, None])[:, 0]) >= 0).all()


@pytest.mark.parametrize(("drop_first", "coded"), [(False, [0, 1, 0]), (True, [1, 0])])
def test_posts_encodings(drop_first, coded):
    texts = ["see it all at HTTPS://a.example", "just five plain words here", "and four more words"]
    table = pd.DataFrame({"n": [1, None, 3], "text": texts, "platform": ["b", "a", "c"]})
    encoder = TableEncoder(scale=False, drop_first=drop_first).fit(table)
    rows = encoder.transform(table.assign(platform=[" B", "new", "c"]))
    assert rows[0].tolist() == [1, 31, 1, *coded]
    assert rows[1, 1:].tolist() == [26, 0, *[0] * len(coded)]
