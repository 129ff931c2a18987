import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["keras_tuner_model", "sklearn_pipeline", "tune_function"])
def test_each_example_task_runs(sweep, name):
    run = sweep(EXAMPLES / f"{name}.py", trials=3, seeds=2, finalists=1, max_steps=3)
    assert set(run.leaderboard["status"]) <= {"completed", "pruned"}
    assert (run.path / "model/model.json").exists() == (name != "tune_function")


def test_the_search_cv_example_runs(shared_ray):
    assert runpy.run_path(EXAMPLES / "search_cv.py")["search"].best_score_ > 0.95
