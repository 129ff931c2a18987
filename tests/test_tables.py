import contextlib
import csv
import io
import sqlite3

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.results.folder import create_folder, write_views
from harness.results.journal import Journal
from harness.results.text import to_csv, to_markdown, to_terminal
from harness.trials.records import RANKED, SEARCH, Status, TrialState


@pytest.fixture
def make_run(tmp_path_factory):
    """A run folder from (params, status, score, other metrics) for each trial."""

    def make(*trials, mode="min"):
        folder = create_folder(tmp_path_factory.mktemp("run"), "task")
        with contextlib.closing(Journal(folder)) as journal:
            journal.describe(mode=mode, space={name: {} for trial in trials for name in trial[0]})
            for trial_id, (params, status, score, metrics) in enumerate(trials):
                journal.add_trial(trial_id, params)
                state = TrialState(trial_id, status, 1, 0, score, 1, metrics)
                journal.add_steps(state, 1, [(0, 0, metrics)])
                journal.set_state(SEARCH, state, 1, "n")
            journal.commit()
        write_views(run := harness.Run(folder))
        return run

    return make


@pytest.mark.parametrize(("mode", "order"), [("min", [4, 2, 3, 0]), ("max", [2, 3, 4, 0])])
def test_completed_trials_rank_first_and_ties_break_by_id(make_run, mode, order):
    outcomes = [("pruned", 0), ("diverged", -9), *[("completed", s) for s in (2, 2, 1)]]
    board = make_run(
        *[({}, status, score, {}) for status, score in outcomes], mode=mode
    ).leaderboard
    assert board["trial_id"].tolist() == [*order, 1]
    assert board["rank"].tolist() == [1, 2, 3, 4, pd.NA]


def test_columns_have_real_types_in_parquet(make_run):
    first = {"n": 1, "rate": 1, "on": True, "mixed": 1, "layers": (8, 4), "f": len, "maybe": 3}
    second = {"n": 2, "rate": 0.5, "on": False, "mixed": "auto", "layers": (8,), "f": max}
    run = make_run((first, Status.COMPLETED, 1, {}), (second, Status.COMPLETED, 2, {}))
    board = pd.read_parquet(run.path / "leaderboard.parquet")
    pd.testing.assert_frame_equal(board, run.leaderboard)
    kinds = ["int64", "float64", "bool", "str", "str", "str", "Int64"]
    assert [str(board[f"param_{name}"].dtype) for name in first] == kinds
    assert board["param_layers"].tolist() == ["[8, 4]", "[8]"]
    assert board["param_f"].tolist() == ["len", "max"]


def test_a_metric_named_like_a_column_is_kept_apart(make_run):
    run = make_run(({}, Status.COMPLETED, 1, {"seconds": 7, "step": 8, "metric_step": 9}))
    assert run.leaderboard.loc[0, ["seconds", "metric_seconds"]].tolist() == [0, 7]
    assert run.history.loc[0, ["step", "metric_metric_step", "metric_step"]].tolist() == [1, 8, 9]


def test_users_text_stays_text(make_run):
    texts = ["=1+1", "@cmd", "-2+3", "<script>|*a*", "\x1b[2J", "-1", "naïve, 東京"]
    run = make_run(*[({"x": text}, Status.COMPLETED, -1, {"=A1": 1}) for text in texts])
    assert pd.read_parquet(run.path / "leaderboard.parquet")["param_x"].tolist() == texts
    rows = list(csv.DictReader(io.StringIO(to_csv(run.leaderboard))))
    assert [row["param_x"] for row in rows[:3]] == ["'=1+1", "'@cmd", "'-2+3"]
    assert [row["param_x"] for row in rows[5:]] == texts[5:]
    assert (rows[0]["score"], rows[0]["'=A1"]) == ("-1.0", "1")
    assert r"\<script\>\|\*a\*" in to_markdown(run.leaderboard)
    assert "\x1b" not in to_terminal(run.leaderboard) + to_csv(run.leaderboard)


def test_several_runs_stack(make_run):
    runs = [make_run(({"x": x}, Status.COMPLETED, 1, {})) for x in (1, "=auto")]
    table = harness.leaderboard(*runs)
    assert table["run"].tolist() == [str(run.path) for run in runs]
    assert "'=auto" in to_csv(table)


def test_a_newer_format_is_refused(make_run):
    run = make_run()
    with contextlib.closing(sqlite3.connect(run.path / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(harness.InputError, match=r"has format 99.*upgrade"):
        harness.Run(run.path)


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.sampled_from(list(Status)), st.integers(-3, 3)), max_size=12))
def test_any_outcomes_rank_by_status_then_score_then_id(make_run, outcomes):
    board = make_run(*[({}, status, score, {}) for status, score in outcomes]).leaderboard
    ranked = [(status, score, n) for n, (status, score) in enumerate(outcomes) if status in RANKED]
    assert board.dropna(subset="rank")["trial_id"].tolist() == [n for *_, n in sorted(ranked)]
    assert len(board) == len(outcomes)
