from ray import tune
from ray.tune import report

import harness


def test_a_tune_function_is_pruned_unwound_and_given_its_parameters(sweep, tmp_path):
    def objective(config, offset):
        assert tune.get_checkpoint() is None
        try:
            for step in range(1, 10):
                report({"loss": config["x"] + offset, "step": step})
        finally:
            (tmp_path / tune.get_context().get_trial_id()).write_text(str(step))

    options = {"space": {"x": tune.grid_search([1, 2, 0])}, "max_steps": 9, "repeats": 2}
    task = harness.from_tune(
        tune.with_parameters(objective, offset=10), metric="loss", mode="min", **options
    )
    board = sweep(task, cpus=1).leaderboard.sort_values("trial_id")
    assert board[["status", "score"]].to_numpy().tolist() == [
        ["completed", 11],
        ["pruned", 12],
        ["completed", 10],
    ]
    assert [(tmp_path / name).read_text() for name in "012"] == ["9", "1", "9"]
