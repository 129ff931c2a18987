import numpy as np
import pytest
from optuna.samplers import TPESampler

import harness
from benchmarks.tpe import FUNCTIONS, best_by_seed
from harness import Choice, Float, Integer, when
from harness.search.tpe import Tpe
from harness.space.from_python import build_space
from harness.trials.records import Status, TrialState


@pytest.mark.parametrize("name", FUNCTIONS)
def test_tpe_beats_random_search_over_ten_seeds(name):
    tpe, random = (best_by_seed(name, search) for search in ("tpe", "random"))
    assert np.median(tpe) < np.median(random)
    assert np.mean(tpe) < np.mean(random)


def test_tpe_exhausts_a_finite_space_without_repeats():
    searcher, seen = (
        Tpe(build_space({"a": Integer(1, 6), "b": Choice(["x", "y", "z"])}), 0, "min"),
        [],
    )
    for trial_id in range(18):
        seen.append(tuple(searcher.suggest(trial_id).values()))
        searcher.on_trial_complete(TrialState(trial_id, Status.COMPLETED, 1, 0, seen[-1][0]))
    assert len(set(seen)) == 18


def test_tpe_works_with_packs_asha_and_conditions(sweep):
    space = {
        "kind": Choice(["flat", "bowl"]),
        "x": when(Float(-5, 5), kind="bowl"),
        "y": Float(0, 1),
    }

    @harness.task(space=space, metric="gain", mode="max", max_steps=9, pack_size=4)
    def packed(configs):
        while True:
            yield [
                {"gain": -((c["x"] - 2) ** 2) if "x" in c else -20, "pack": len(configs)}
                for c in configs
            ]

    board = sweep(packed, search="tpe", trials=100).leaderboard
    late = board[board["trial_id"] >= 50]
    assert (late["param_x"] - 2).abs().median() < 1
    assert (late["param_kind"] == "bowl").mean() > 0.7
    assert board["pack"].max() > 1
    assert (board["status"] == "pruned").any()


def test_the_trials_that_a_proposal_weighs_are_bounded_and_include_the_best(monkeypatch):
    weighed, sample = [], TPESampler.sample_relative

    def spy(sampler, study, trial, space):
        trials = study.get_trials(deepcopy=False)
        values = [each.value for each in trials if each.value is not None]
        weighed.append((len(trials), min(values, default=None)))
        return sample(sampler, study, trial, space)

    monkeypatch.setattr(TPESampler, "sample_relative", spy)
    searcher = Tpe(build_space({"x": Float(0, 1)}), 0, "min")
    for trial_id in range(5000):
        searcher.on_trial_restore(trial_id, {"x": trial_id / 5000})
    for trial_id in range(5000):
        searcher.on_trial_complete(TrialState(trial_id, Status.COMPLETED, 1, 0, abs(trial_id - 7)))
    for trial_id in range(5000, 5700):
        searcher.suggest(trial_id)
        if trial_id >= 5080:  # results lag, so that trials are running at each restart
            searcher.on_trial_complete(TrialState(trial_id - 80, Status.COMPLETED, 1, 0, 9))
    assert len(weighed) == 700
    assert max(count for count, _ in weighed) <= 550
    assert {best for _, best in weighed} == {0}


def test_tpe_finds_the_rarest_configurations_of_a_skewed_space_without_drawing_for_long():
    space = {
        "a": Integer(1, 12, "log"),
        "b": Float(1, 8, "reverse_log", step=2),
        "c": Choice([1] * 500 + [True]),
    }
    searcher, seen = Tpe(build_space(space), 0, "min"), set()
    for trial_id in range(96):
        seen.add(repr(searcher.suggest(trial_id)))
    assert len(seen) == 96
