"""Tune a Ray Tune function that calls `tune.report`, unchanged.

Run it with `harness run examples/tune_function.py`.
"""

from ray import tune

import harness


def objective(config):
    for step in range(1, 21):
        tune.report({"loss": (config["x"] - 2) ** 2 + 1 / step})


task = harness.from_tune(
    objective, space={"x": tune.uniform(-5, 5)}, metric="loss", mode="min", max_steps=20
)
