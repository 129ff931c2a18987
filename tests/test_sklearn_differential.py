"""`SearchCV` and `from_sklearn` give scikit-learn's answer to generated mixes, or a refusal."""

import warnings

import numpy as np
import pytest
import skops.io
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, PredefinedSplit, RandomizedSearchCV
from sklearn.utils import get_tags
from sklearn_mixes import make_mix

import harness
from harness.commands.sweep import start
from harness.definition.options import Options
from harness.definition.plan import make_plan
from harness.protocol.budget import Budget
from harness.search.scheduler import Decision

MIXES = range(200)
# One mix in so many also has its winner refitted, tested and saved, which takes longer.
TO_THE_END_EVERY = 8


@pytest.fixture
def mix(request):
    with config_context(enable_metadata_routing=True):
        made = make_mix(request.param)
    with config_context(**made.settings):
        yield made


def fit_and_listen(search, mix):
    """The type of error that the fit raises, and its warnings about failures and weights."""
    groups = {} if mix.groups is None else {"groups": mix.groups}
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            search.fit(mix.x, mix.y, **groups, **mix.weights)
        except (ValueError, TypeError, AttributeError) as error:
            return type(error), None
    topics = ("fits failed", "Scoring failed", "does not support sample_weight")
    return None, {(w.category, t) for w in warned for t in topics if t in str(w.message)}


@pytest.mark.parametrize("mix", MIXES, indirect=True)
def test_search_cv(shared_ray, monkeypatch, mix):
    # Ensembles go through their stages, but every one to its end, as in scikit-learn.
    monkeypatch.setattr("harness.search.asha.Asha.on_trial_result", lambda *_: Decision.CONTINUE)
    options = mix.search | {"return_train_score": bool(mix.weights)}
    options |= {"n_iter": 3, "random_state": 1} if mix.sampled else {}
    original = RandomizedSearchCV if mix.sampled else GridSearchCV
    theirs = original(mix.estimator, mix.grid, **options)
    ours = harness.SearchCV(mix.estimator, mix.grid, scheduler=mix.scheduler, **options)
    assert fit_and_listen(ours, mix) == fit_and_listen(theirs, mix)
    if not hasattr(theirs, "cv_results_"):
        return

    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], expected, atol=1e-9, err_msg=key)
        elif key.startswith("param"):
            assert repr(ours.cv_results_[key]) == repr(expected)
    for name in ("best_index_", "best_params_", "best_estimator_", "multimetric_", "n_splits_"):
        assert repr(getattr(ours, name, None)) == repr(getattr(theirs, name, None))
    if theirs.refit:
        np.testing.assert_array_equal(ours.predict(mix.x), theirs.predict(mix.x))


def as_task(mix, **options):
    data = harness.Dataset(mix.x, mix.y, groups=mix.groups)
    options = mix.search | {"scheduler": mix.scheduler, "finalists": 1} | options
    options |= {"trials": 3} if mix.sampled else {}
    return harness.from_sklearn(mix.estimator, mix.grid, data=lambda: data, **options)


def main_scorer(mix):
    scoring, name = mix.search.get("scoring"), mix.search.get("refit")
    if name and callable(scoring):
        return lambda *arguments: scoring(*arguments)[name]
    return scoring[name] if isinstance(scoring, dict) else name or scoring


def assert_refused(mix, name, **options):
    with pytest.raises(harness.InputError, match=name):
        make_plan(as_task(mix, **options))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("mix", "number"), [(n, n) for n in MIXES], indirect=["mix"])
def test_from_sklearn(shared_ray, tmp_path, mix, number):
    """What is unsupported must be refused. The rest of the mix is then run without it."""
    options = {}
    if not isinstance(mix.search.get("refit", ""), str):
        assert_refused(mix, "refit=")
        mix.search["refit"] = mix.search["scoring"][0]
    if get_tags(mix.estimator).input_tags.pairwise:
        assert_refused(mix, "precomputed kernel")
        mix.estimator.set_params(kernel="linear")
    if mix.weights:
        assert_refused(mix, next(iter(mix.weights)), **mix.weights)
    if isinstance(mix.search["cv"], PredefinedSplit | list):
        assert_refused(mix, "cv=.* may depend on the rows' positions")
        options["test_size"] = 0
    search_only = bool(options or number % TO_THE_END_EVERY)
    task = as_task(mix, **options)
    plan = make_plan(task, Options(search_only=search_only, out=tmp_path, quiet=True))
    data, candidates = plan.dataset, list(plan.proposals())

    cv = mix.search["cv"]
    if cv is None:  # the default folds are the harness's own
        cv = [(np.setdiff1d(range(data.rows), each.rows), each.rows) for each in plan.splits[None]]
    grid = [{name: [value] for name, value in each.items()} for each in candidates]
    theirs = GridSearchCV(mix.estimator, grid, scoring=main_scorer(mix), cv=cv, refit=False)
    try:
        theirs.fit(data.x, data.y, **{} if data.groups is None else {"groups": data.groups})
        expected = theirs.cv_results_["mean_test_score"]
    except ValueError:
        expected = np.full(len(grid), np.nan)
    if np.isnan(expected).all():
        with pytest.raises(harness.RunFailed):
            start(plan, Budget(None), report=False)
        return

    run = start(plan, Budget(None), report=False)
    board = run.leaderboard.set_index("trial_id").sort_index()
    ended = (board["status"] != "pruned").to_numpy()
    assert ended.all() or mix.scheduler == "asha"
    scores = board["score"].where(board["status"] == "completed")
    np.testing.assert_allclose(scores[ended], expected[ended], atol=1e-9)
    if not search_only:
        assert_winner_is_a_plain_fit(run, mix, data, candidates)


def assert_winner_is_a_plain_fit(run, mix, data, candidates):
    trust = skops.io.get_untrusted_types(file=run.path / "model/model.skops")
    saved = harness.load_model(run, trust=trust)
    winner = clone(candidates[saved.card["trial_id"]], safe=False)
    plain = clone(mix.estimator).set_params(**winner).fit(data.x, data.y)
    assert repr(saved.model) == repr(plain)

    score = check_scoring(plain, main_scorer(mix))(plain, data.x_test, data.y_test)
    assert saved.card["test_score"] == pytest.approx(score, nan_ok=True)
    expected = plain.predict(data.x_test)
    with config_context(transform_output="default"):  # as in a new process
        predicted = harness.predict(run, data.x_test, trust=trust).to_numpy()
    assert predicted.reshape(expected.shape).tolist() == expected.tolist()
