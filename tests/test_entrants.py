from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.results.entrants import entrant_names

OPTIONS = {"search": "random", "scheduler": "none", "trials": 50, "max_steps": None, "repeats": 1}
STAMPS = ["results/t/20270104-120000", "results/t/20270104-120000-2"]


def run(path, settings=None, **options):
    info = {"task": "t", "seed": 0, "options": OPTIONS | options, "request": {"set": settings}}
    return SimpleNamespace(path=Path(path), info=info)


@pytest.mark.parametrize(
    ("blocks", "names"),
    [
        ([["runs/quick", "runs/long-search"]], ["quick", "long-search"]),
        ([["runs/old/heart", "runs/new/heart"]], ["old", "new"]),
        ([["heart/a", "heart/b"], ["auto/a", "auto/b"]], ["a", "b", "a", "b"]),
        ([["heart-a", "heart-b"], ["auto_a", "auto_b"]], ["a", "b", "a", "b"]),
        ([["p", "q"], ["r", "s"]], ["10 trials", "11 trials"] * 2),
        ([STAMPS], ["10 trials", "11 trials"]),
    ],
)
def test_folders_name_entrants_where_they_match_across_tasks(blocks, names):
    runs = [[run(path, trials=10 + n) for n, path in enumerate(block)] for block in blocks]
    assert list(entrant_names(runs).values()) == names


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({"search": "grid", "trials": 12}, ["random search", "grid search"]),
        (
            {"settings": {"x": {"type": "fixed", "value": None}}, "trials": 1},
            ["defaults", "x=None"],
        ),
        ({"settings": {"x": {"type": "int", "min": 1, "max": 5}}}, ["defaults", "x=1 to 5"]),
        ({}, [Path(stamp).name for stamp in STAMPS]),
    ],
)
def test_unnamed_runs_get_the_fewest_options_that_tell_them_apart(changes, names):
    assert list(entrant_names([[run(STAMPS[0]), run(STAMPS[1], **changes)]]).values()) == names
