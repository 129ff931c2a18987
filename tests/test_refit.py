"""What a refit trains and validates on, and when its test score may be reported."""

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import harness

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(500, 4))
Y = X[:, 0] + GENERATOR.normal(size=500)


def define(**options):
    defaults = {"space": {}, "metric": "rmse", "mode": "min", "scorer": harness.metrics.rmse}
    defaults |= {"data": lambda: (X, Y), "validation": harness.KFold(4), "deterministic": True}
    return harness.task(**defaults | options)


def boost(config, split):
    model = lightgbm.LGBMRegressor(n_estimators=400, verbose=-1, n_jobs=1)
    stops = config.get("stops", True) and not (config.get("knows_refit") and split.refit)
    callbacks = [lightgbm.early_stopping(10, verbose=False)] * stops
    model.fit(
        split.x_train, split.y_train, eval_X=split.x_val, eval_y=split.y_val, callbacks=callbacks
    )
    return {"model": model, "trees": model.booster_.num_trees(), "rows": len(split.y_train)}


def test_only_a_finalist_that_stops_early_gives_up_rows_to_validate_on(sweep):
    run = sweep(define(space={"stops": harness.Choice([True, False])})(boost))
    refits = run.refits.merge(run.final[["trial_id", "param_stops"]]).set_index("param_stops")
    assert refits["rows"].to_dict() == {True: 300, False: 400}
    assert refits["trees"][True] < 2 * run.leaderboard["trees"][0] < 100
    assert "refitted on one fold" in str(run)


def test_a_trainable_that_stops_only_outside_a_refit_gets_all_rows(sweep):
    assert sweep(define(space={"knows_refit": True})(boost)).refits["rows"][0] == 400


@pytest.mark.parametrize(("refit_on", "rows"), [("all", 400), ("fold", 300)])
def test_a_task_that_names_its_rows_is_not_probed(sweep, tmp_path, refit_on, rows):
    def ridge(config, split):
        with (tmp_path / "refits").open("a") as file:
            file.write(f"{len(split.y_train)} " * split.refit)
        return {"model": Ridge().fit(split.x_train, split.y_train)}

    sweep(define(refit_on=refit_on)(ridge))
    assert (tmp_path / "refits").read_text().split() == [str(rows)]


def test_a_refit_on_a_fold_saves_that_folds_preprocessing(sweep):
    def ridge(config, split):
        return {"model": Ridge().fit(split.x_train, split.y_train)}

    data = harness.Dataset(X[:400], Y[:400], X[400:], Y[400:])
    run = sweep(define(refit_on="fold", preprocess=StandardScaler(), data=lambda: data)(ridge))
    model = harness.load_model(run)
    assert model.preprocess.n_samples_seen_ == 300
    assert harness.metrics.rmse(Y[400:], model.predict(X[400:])) == run.final["test_mean"][0]


def test_the_sample_that_a_refit_validates_on_has_every_class(sweep):
    x = np.random.default_rng(0).normal(size=(4000, 2))
    y = np.isin(np.arange(4000) % 100, [1, 7]).astype(int)

    def classify(config, split):
        model = LogisticRegression().fit(split.x_train, split.y_train)
        return {"model": model, "classes": len(set(split.y_val))}

    options = {"metric": "auc", "mode": "max", "scorer": harness.metrics.auc, "refit_on": "all"}
    data = harness.Dataset(x[:3072], y[:3072], x[3072:], y[3072:])
    assert sweep(define(data=lambda: data, **options)(classify)).refits["classes"][0] == 2


@pytest.mark.parametrize("key", ["rmse", "predictions"])
def test_a_model_that_does_not_repeat_the_trainables_score_gets_no_test_score(sweep, key):
    def rescales(config, split):
        model = Ridge().fit(split.x_train * 10, split.y_train)
        predicted = model.predict(split.x_val * 10)
        own = {"rmse": harness.metrics.rmse(split.y_val, predicted), "predictions": predicted}
        return {"model": model, key: own[key]}

    run = sweep(define()(rescales))
    assert run.final["test_mean"].isna().all() and run.refits["score"].isna().all()
    assert "No test score: the trainable reports rmse" in str(run)
    with pytest.raises(harness.InputError, match="the trainable reports rmse"):
        harness.predict(run, X)
    assert harness.load_model(run).model.coef_[0] == pytest.approx(0.1, abs=0.02)


def test_a_refit_that_raises_fails_the_run_and_names_the_cause(sweep):
    def breaks(config, split):
        assert not split.refit, "too many rows"
        return {"model": Ridge().fit(split.x_train, split.y_train)}

    with pytest.raises(harness.RunFailed, match=r"no model was saved.*too many rows") as failed:
        sweep(define()(breaks))
    assert failed.value.run.final["verdict"][0] == "winner"


def test_test_rows_in_time_order_are_resampled_in_blocks(sweep):
    def ridge(config, split):
        return {"model": Ridge().fit(split.x_train, split.y_train)}

    data = harness.Dataset(X, Y, times=GENERATOR.permutation(500) // 2)
    run = sweep(define(data=lambda: data, validation=harness.TimeFolds(2))(ridge))
    assert run.info["final"]["test_units"] == 4


def test_a_perfect_test_score_still_has_an_interval(sweep):
    def classify(config, split):
        return {"model": LogisticRegression().fit(split.x_train, split.y_train)}

    x = np.tile([[-1.0], [1.0]], (50, 1))
    options = {"metric": "accuracy", "mode": "max", "scorer": harness.metrics.accuracy}
    final = sweep(define(data=lambda: (x, x[:, 0] > 0), **options)(classify)).final
    assert final["test_low"][0] == pytest.approx(0.8316, abs=1e-4)  # Clopper-Pearson, 20 of 20


def test_a_model_that_no_file_can_hold_is_an_error_on_the_command_line(cli, write):
    write(
        "task.py",
        """
        import numpy as np
        import harness

        class Unsaveable:
            def predict(self, x):
                return x[:, 0]

            def __getstate__(self):
                raise OSError("it holds a socket")

        rows = np.arange(20.0)
        options = {"data": lambda: (rows[:, None], rows), "scorer": harness.metrics.mse}
        define = harness.task(space={}, metric="mse", mode="min", seeds=1, **options)
        task = define(lambda config, split: {"model": Unsaveable()})
        """,
    )
    done = cli("run", "task.py", code=1)
    assert "Test mse: 0" in done.stdout and "checks for early stopping" in done.stderr
    assert "error: the model could not be saved: OSError: it holds a socket" in done.stderr


def test_a_training_error_does_not_pass_for_a_validation_score(sweep):
    def reports_training_error(config, split):
        model = DecisionTreeRegressor(max_depth=8).fit(split.x_train, split.y_train)
        rmse = harness.metrics.rmse(split.y_train, model.predict(split.x_train))
        return {"model": model, "rmse": rmse}

    assert "No test score: the trainable reports rmse" in str(
        sweep(define()(reports_training_error))
    )


def test_lambdas_that_share_a_loop_variable_still_build_each_trials_own_model(sweep):
    def late_binding(configs, split):
        def fit(alpha):
            return Ridge(alpha).fit(split.x_train, split.y_train)

        return [{"model": lambda: fit(config["alpha"])} for config in configs]  # noqa: B023

    run = sweep(define(space={"alpha": harness.Choice([1, 300, 9000])}, pack_size=4)(late_binding))
    assert run.leaderboard["score"].is_unique
    assert harness.load_model(run).model.alpha == run.best_params["alpha"] == 1


def test_after_a_fix_no_finalist_wins_on_the_old_codes_score(sweep, write):
    code = """
        import numpy as np
        import harness

        options = {"data": lambda: (np.ones((9, 1)), np.ones(9)), "deterministic": True}
        options["space"] = {"x": harness.Float(0, 1)}
        define = harness.task(metric="loss", mode="min", **options)
        task = define(lambda config, split: {"loss": LOSS})
    """
    run = sweep(write("task.py", code.replace("LOSS", '-config["x"]')), trials=4)
    write("task.py", code.replace("LOSS", 'config["x"]'))
    final = harness.resume(run, trials=12, allow_new_code=True, quiet=True).final
    assert final["validation_mean"].tolist() == final["param_x"].tolist()
    assert (final["trial_id"] >= 4).sum() == 3


def test_a_threshold_that_is_tuned_on_validation_rows_counts_as_using_them(sweep):
    def tunes_threshold(config, split):
        model = FixedThresholdClassifier(LogisticRegression()).fit(split.x_train, split.y_train)
        model.threshold = float(np.quantile(model.predict_proba(split.x_val)[:, 1], 0.5))
        return {"model": model, "rows": len(split.y_train)}

    options = {"metric": "errors", "scorer": lambda actual, predicted: (actual != predicted).mean()}
    assert (
        sweep(define(data=lambda: (X, Y > 0), **options)(tunes_threshold)).refits["rows"][0] == 300
    )
