"""Results per second that one driver handles, with 64 workers whose trials only sleep."""

import tempfile
import time
from collections.abc import Iterator
from typing import Any

import harness

WORKERS = 64


def sweep(name: str, trials: int, steps: int, step_seconds: float, **options: Any) -> None:
    @harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min", max_steps=steps)
    def sleeps(config: harness.Config) -> Iterator[Any]:
        while True:
            if step_seconds:
                time.sleep(step_seconds)
            yield {"loss": config["x"]}

    with tempfile.TemporaryDirectory() as folder:
        run = harness.run(sleeps, trials=trials, out=folder, quiet=True, **options)
        board, seconds = run.leaderboard, run.info["search_seconds"]
    results = board["steps"].sum()
    busy = f", workers {results * step_seconds / WORKERS / seconds:.1%} busy" * bool(step_seconds)
    print(f"  {name}: {results / seconds:,.0f} results/s over {seconds:.0f} s{busy}", flush=True)


def main() -> None:
    with harness.session(cpus=WORKERS):
        sweep("trials of 5 s, while workers start", 12 * WORKERS, 1, 5)
        sweep("trials of 1 s", 20 * WORKERS, 1, 1)
        sweep("steps of 0.5 s under ASHA", 50 * WORKERS, 4, 0.5)
        # At this pace each result is sent on its own, faster than the driver reads them.
        sweep("steps of 0.05 s", 4 * WORKERS, 100, 0.05, scheduler="none")
        sweep("steps that cost nothing", 400, 500, 0, scheduler="none", cpus=2)
