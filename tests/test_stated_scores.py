"""A trainable can state its own score as it finishes, as the KerasTuner adapter does."""

import harness


def test_a_stated_score_replaces_the_best_step_and_leaves_the_curve(sweep):
    @harness.task(space={"x": 1}, metric="loss", mode="min", max_steps=3, repeats=2)
    def stating(config):
        for loss in (1, 2, 3):
            yield {"loss": loss, "finish": lambda: ({"loss": 7, "size": 5}, 2)}

    run = sweep(stating)
    row = run.leaderboard.iloc[0]
    assert (row["score"], row["best_step"], row["steps"]) == (7, 2, 3)
    assert sorted(run.history["loss"]) == [1, 1, 2, 2, 3, 3]
