"""A race between solvers for logistic regression, on a simulated problem or your own table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import harness
from harness.results.digits import format_numbers
from harness.solvers import problems, run_newton
from harness.solvers.objective import Problem
from harness.solvers.race import CHECKPOINTS, checkpoints

# The finish line. Solvers that cross it tie on loss, and are ranked by time.
TOLERANCE = 1e-8


def load(
    *,
    rows: int = 10_000,
    features: int | None = None,
    scaling: str = "good",
    table: str | None = None,
    target: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    if table is None:
        x, y = problems.simulated(rows, features, scaling)
    else:
        x, y = problems.from_table(table, target, encoding=encoding, decimal=decimal)
    if not (optimum := run_newton(x, y)).success:
        raise harness.InputError(f"there is no optimum to race to: {optimum.message}")
    return x, y


def race_results(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    board = run.leaderboard.dropna(subset="rank").rename(columns={"param_solver": "solver"})
    race = board.drop_duplicates("solver")
    curves = run.history.merge(race[["trial_id", "solver"]])
    race = race[["solver", "score", "iterations", "solver_seconds"]]
    found: dict[str, Any] = {"race": race.rename(columns={"score": "excess_loss"})}
    placed = race[race["score"] <= TOLERANCE].head(3)
    times = format_numbers(placed["solver_seconds"], 3)
    for place, (solver, seconds) in enumerate(zip(placed["solver"], times, strict=True), start=1):
        found[f"place {place} to {TOLERANCE:g}"] = f"{solver}, {seconds} s"
    for axis in ("iterations", "solver_seconds"):
        chart = harness.Chart(curves, axis, "excess_loss", by="solver", log_x=True, log_y=True)
        found[f"loss_by_{axis}"] = chart
    return found


@harness.task(
    space="../search_spaces/logistic.yaml",
    metric="excess_loss",
    mode="min",
    tie_break="solver_seconds",
    data=load,
    validation=None,
    test_size=0,
    family="solver",
    search="grid",
    max_steps=len(CHECKPOINTS),
    grace_period=12,
    reduction_factor=2,
    summarize=race_results,
)
def logistic(config: harness.Config, split: harness.Split) -> Iterator[dict[str, Any]]:
    problem = Problem(split.x_train, split.y_train)
    optimum = split.cached("optimum", lambda: run_newton(problem.x, problem.y).fun)
    solver, step_size = config["solver"], config.get("step_size")
    for point in checkpoints(problem, solver, step_size, config["max_seconds"]):
        excess = problem.loss(point.w) - optimum
        yield {
            "excess_loss": np.maximum(excess, TOLERANCE),
            "iterations": point.iterations,
            "solver_seconds": point.seconds,
            "done": excess <= TOLERANCE,
        }
