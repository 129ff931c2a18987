"""Trials that cost nothing, with Ray Tune, reused actors and no loggers."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from ray import tune

import harness


class Free(tune.Trainable):
    """Quicker than a function trainable, which takes a thread and a second result per trial."""

    def step(self) -> dict[str, Any]:
        return {"loss": self.config["x"] ** 2, "done": True}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


class Clock(tune.Callback):
    """From the first trial's start to the last one's end, as `search_seconds` is."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.ends: list[float] = []

    def on_trial_start(self, *_: Any, **__: Any) -> None:
        self.starts.append(time.monotonic())

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self.ends.append(time.monotonic())


def main(results: Path, trials: int) -> None:
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    clock = Clock()
    with harness.session():
        tune.Tuner(
            Free,
            param_space={"x": tune.uniform(-1, 1)},
            tune_config=tune.TuneConfig(num_samples=trials, reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=str(results.parent),
                verbose=0,
                callbacks=[clock],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    seconds = clock.ends[-1] - clock.starts[0]
    results.write_text(json.dumps({"trials": len(clock.ends), "search_seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
