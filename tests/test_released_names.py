"""Users copy the built-in task files, so the names that a released one uses must stay."""

import pytest

# By module: what the task files of 0.1.0 use, and the models and solvers that its manual shows.
RELEASED = {
    "harness": [
        "Chart",
        "Choice",
        "Config",
        "Dataset",
        "FromData",
        "GivenFolds",
        "Holdout",
        "InputError",
        "KFold",
        "Run",
        "Split",
        "ValidateOnTest",
        "load_model",
        "metrics",
        "task",
    ],
    "harness.datasets": ["blog_feedback", "facebook", "monotonic", "pitchfork"],
    "harness.datasets.blog_feedback": ["MONOTONE_FEATURES", "load", "load_as_published"],
    "harness.datasets.facebook": ["load"],
    "harness.datasets.monotonic": ["load"],
    "harness.datasets.pitchfork": ["encoder", "load", "load_with_folds", "source_column"],
    "harness.estimators.encoding": ["TableEncoder"],
    "harness.estimators.linear": ["Gram"],
    "harness.estimators.monotone": ["GPU_MIB", "TRANSFORMS", "response_curves", "train_monotone"],
    "harness.estimators.neighbors": ["neighbor_means"],
    "harness.estimators.trees": ["Tree"],
    "harness.metrics": [
        "accuracy",
        "forecast_accuracy",
        "log_accuracy_ratio",
        "mse",
        "rmse",
        "smape",
    ],
    "harness.models": ["MonoDense", "Network", "train_networks"],
    "harness.solvers": [
        "logistic_gradient",
        "logistic_hessian",
        "logistic_objective",
        "problems",
        "run_gradient_descent",
        "run_newton",
        "run_newton_raphson",
    ],
    "harness.solvers.objective": ["Problem"],
    "harness.solvers.problems": ["from_table", "simulated"],
    "harness.solvers.race": ["CHECKPOINTS", "checkpoints"],
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_still_import(module):
    found = __import__(module, fromlist=RELEASED[module])  # loads submodules, as `from` does
    assert [name for name in RELEASED[module] if not hasattr(found, name)] == []
