"""How soon each command answers, as a whole process: the median of five."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import harness
from benchmarks import free_task
from benchmarks.timing import time_harness, time_module, time_peer

REPEATS = 5
SPACE = {f"rate_{n}": harness.Float(1e-3, 1, "log") for n in range(5)} | {
    "units": harness.Integer(1, 99),
    "activation": harness.Choice(["elu", "relu", "tanh"]),
    "bias": harness.Choice([True, False]),
}


@harness.task(space=SPACE, metric="loss", mode="min", max_steps=9)
def wide(config: harness.Config) -> Iterator[Any]:
    for step in range(1, 10):
        yield {"loss": config["rate_0"] + 1 / step, "accuracy": config["rate_1"]}


def median(timed: Callable[[], Any]) -> float:
    return statistics.median(timed()[0] for _ in range(REPEATS))


def main() -> None:
    for command in ("--help", "tasks"):
        print(f"  {command}: {median(partial(time_module, 'harness', command)):.2f} s")
    one_trial = partial(time_harness, "run", free_task.__file__, "--trials", "1")
    in_turn = [(one_trial().seconds, time_peer("ray_alone")[0]) for _ in range(REPEATS)]
    ours, bare = map(statistics.median, zip(*in_turn, strict=True))
    print(f"  one trial: {ours:.2f} s; starting and stopping Ray: {bare:.2f} s")
    for trials in (10, 100_000):
        with tempfile.TemporaryDirectory() as run:
            time_module("harness", "run", f"{__file__}:wide", f"--trials={trials}", f"--out={run}")
            for line in ("leaderboard", "leaderboard --format csv", "report", "compare"):
                seconds = median(partial(time_module, "harness", *line.split(), run))
                print(f"  {line}, {trials:,} trials: {seconds:.2f} s")
