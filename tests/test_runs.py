"""Whole runs on real Ray, through the Python twins."""

import json
import math
import os
import threading

import numpy as np
import pandas as pd
import pytest
from ray import tune
from sklearn.preprocessing import StandardScaler

import harness


def define(**options):
    defaults = {"space": {"x": tune.uniform(-1, 1)}, "metric": "loss", "mode": "min"}
    return harness.task(**defaults | options)


@define(max_steps=30)
def bowl(config):
    for step in range(1, 31):
        yield {"loss": config["x"] ** 2 + 1 / step}


def statuses(run):
    return run.leaderboard.set_index("trial_id")["status"].sort_index().to_dict()


def test_a_run_prunes_and_writes_its_folder(sweep):
    run = sweep(bowl, trials=40)
    board = pd.read_parquet(run.path / "leaderboard.parquet")
    history = pd.read_parquet(run.path / "history.parquet")
    info = json.loads((run.path / "run.json").read_text())

    assert list(board) == [
        *["rank", "trial_id", "status", "score", "best_step", "steps", "seconds"],
        *["param_x", "ended_at", "node", "error"],
    ]
    assert board["rank"].tolist() == list(range(1, 41))
    assert set(board.loc[board["status"] == "pruned", "steps"]) <= {1, 3, 9, 27}
    assert (board["status"] == "pruned").sum() > 15
    assert run.best_params == {"x": min(board["param_x"], key=abs)}
    assert np.allclose(board["score"], board["param_x"] ** 2 + 1 / board["steps"])
    by_trial = history.groupby("trial_id")["loss"].agg(["min", "size"]).loc[board["trial_id"]]
    assert by_trial.to_numpy().tolist() == board[["score", "steps"]].to_numpy().tolist()
    assert np.allclose(pd.read_csv(run.path / "leaderboard.csv")["score"], board["score"])
    assert info["search_seconds"] > 0
    assert (info["task"], info["seed"], info["options"]["scheduler"]) == ("bowl", 0, "asha")
    assert info["hashes"]["code"] and info["versions"]["ray"]


def test_results_do_not_depend_on_workers_or_packing(sweep):
    def noisy(config):
        generator = np.random.default_rng(config.seed)
        while True:
            yield {"loss": config["x"] + generator.normal()}

    def packed(configs):
        curves = {config.trial_id: noisy(config) for config in configs}
        while True:
            yield [next(curves[config.trial_id]) for config in configs]

    options = {"max_steps": 4, "repeats": 2, "trials": 20, "scheduler": "none"}
    plain = sweep(define(**options)(noisy), cpus=1).history
    assert len(plain) == 20 * 2 * 4
    pd.testing.assert_frame_equal(plain, sweep(define(**options, pack_size=7)(packed)).history)


@pytest.mark.parametrize("pack_size", [None, 6])
def test_a_trial_that_raises_exits_or_diverges_harms_no_other(sweep, pack_size):
    def one(config):
        if config.trial_id == 8:
            print("about to raise")
            raise ValueError("bad value")
        if config.trial_id == 21:
            print("about to exit", flush=True)
            os._exit(1)
        return {"loss": math.nan if config.trial_id == 15 else 0}

    trainable = (lambda configs: [one(config) for config in configs]) if pack_size else one
    run = sweep(define(pack_size=pack_size)(trainable), trials=40)

    odd = {8: "failed", 15: "diverged", 21: "failed"}
    assert statuses(run) == dict.fromkeys(range(40), "completed") | odd
    board = run.leaderboard.set_index("trial_id")
    assert board.loc[list(odd), "rank"].isna().all()
    assert board.loc[8, "error"] == "ValueError: bad value"
    raised, exited = ((run.path / f"logs/trial-{n}.log").read_text() for n in (8, 21))
    assert "about to raise" in raised and 'raise ValueError("bad value")' in raised
    assert "about to exit" in exited and "died" in exited
    assert not run.history.duplicated(["trial_id", "step"]).any()


def test_a_run_whose_first_trials_all_fail_stops_with_their_traceback(sweep, tmp_path):
    with pytest.raises(harness.RunFailed, match=r"(?s)first 8 trials.*test_runs.py.*KeyError"):
        sweep(define()(lambda config: config["typo"]), trials=5000, out=tmp_path)
    assert 8 <= len(pd.read_parquet(tmp_path / "leaderboard.parquet")) < 50


def test_a_run_with_no_completed_trial_fails(sweep):
    with pytest.raises(harness.RunFailed, match=r"(?s)no trial completed.*3 diverged"):
        sweep(define()(lambda config: {"loss": math.inf}), trials=3)


def test_a_misspelt_metric_stops_the_run(sweep):
    with pytest.raises(harness.InputError, match="the keys were: 'los'"):
        sweep(define()(lambda config: {"los": 1}), trials=5000)


def test_a_trial_sees_its_split_and_never_the_test_rows(sweep):
    def load():
        rows = np.arange(100.0)[:, None]
        return harness.Dataset(rows, rows[:, 0], rows + 1000, rows[:, 0] + 1000)

    @define(data=load, preprocess=StandardScaler())
    def look(config, split):
        seen = np.r_[split.y_train, split.y_val]
        return {"loss": 0, "val": len(split.y_val), "all": sorted(seen) == list(range(100))} | {
            "mean": split.x_train.mean()
        }

    row = sweep(look, trials=1, search_only=True).leaderboard.iloc[0]
    assert (row["val"], row["all"], row["mean"]) == (20, True, pytest.approx(0))


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("cpus", [1, 2])
def test_threads_follow_the_reservation(sweep, cpus):
    @define(cpus=cpus)
    def threads(config):
        import scipy.linalg  # noqa: F401  (loads a second BLAS, after the worker has started)
        import sklearn.ensemble  # noqa: F401  (loads OpenMP)
        import threadpoolctl

        pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
        return {"loss": max(pools), "least": min(pools), "tf": os.environ["TF_NUM_INTRAOP_THREADS"]}

    row = sweep(threads, trials=1).leaderboard.iloc[0]
    assert (row["score"], row["least"], row["tf"]) == (cpus, cpus, str(cpus))


def test_the_leaderboard_is_readable_while_the_run_goes_on(sweep, tmp_path):
    @define()
    def watcher(config):
        import time

        time.sleep(0.1)
        return {"loss": len(harness.leaderboard(tmp_path))}

    assert sweep(watcher, trials=4, cpus=1, out=tmp_path).leaderboard["score"].max() == 3


def test_an_existing_run_is_never_overwritten(sweep, tmp_path):
    (tmp_path / "leaderboard.csv").write_text("mine")
    with pytest.raises(harness.InputError, match="already exists"):
        sweep(bowl, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_impossible_runs_are_refused_before_a_folder_is_made(sweep, tmp_path):
    lock = threading.Lock()
    for task, options, message in [
        (bowl, {"cpus": 9999}, r"more CPUs were asked for \(9999"),
        (define(cpus=9999)(lambda config: {}), {}, "needs 9999 CPUs per trial"),
        (define()(lambda config: lock), {}, "cannot be sent to workers"),
    ]:
        with pytest.raises(harness.InputError, match=message):
            sweep(task, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_check_runs_one_short_trial(shared_ray):
    found = harness.check(bowl, set={"x": 2})
    assert (found.steps, found.score) == (2, 4.5)
