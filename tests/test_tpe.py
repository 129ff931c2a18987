import numpy as np
import pytest

import harness
from benchmarks.tpe import FUNCTIONS, best_by_seed
from harness import Choice, Float, Integer, when
from harness.results.records import Standing, Status
from harness.search.tpe import Tpe
from harness.space.from_python import build_space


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
        seen.append(tuple(searcher.propose(trial_id)[0].values()))
        searcher.observe(Standing(trial_id, Status.COMPLETED, 1, 0, seen[-1][0]))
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
