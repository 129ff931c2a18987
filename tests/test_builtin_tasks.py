import numpy as np
import pandas as pd
import pytest

import harness
from harness.datasets import blog_feedback
from harness.definition.loading import load_task
from harness.definition.plan import make_plan

BLOG = "blog/blogfeedback.zip"


def test_each_listed_task_loads_under_its_name():
    listings = harness.tasks()
    assert {"blog", "blog-paper", "diabetes"} <= {listing.name for listing in listings}
    assert all(load_task(listing.name).name == listing.name for listing in listings)


def test_the_blog_table_is_the_published_one(data_file):
    data_file(BLOG)
    reference = pd.read_csv(data_file("../reference/blog_first_rows.csv"))
    table = blog_feedback.load_as_published()
    assert (table.x.shape, table.x_test.shape) == ((47_302, 276), (6_968, 276))
    first = table.x.head().assign(ground_truth=table.y[:5])
    assert list(first) == list(reference)
    assert np.abs(first.to_numpy() - reference.to_numpy()).max() < 1e-6


def test_blog_holds_out_a_fifth_and_keeps_equal_rows_together(data_file):
    data_file(BLOG)
    [split] = make_plan("blog").splits
    assert len(split.y_val) + len(split.y_train) == 47_302
    assert len(split.y_val) / 47_302 == pytest.approx(0.2, abs=0.02)
    assert not set(map(bytes, split.x_train)) & set(map(bytes, split.x_val))


def test_blog_prunes_and_learns(data_file, sweep):
    data_file(BLOG)
    board = sweep("blog", search_only=True).leaderboard
    assert len(board) == 50
    assert (board["status"] == "pruned").sum() >= 25
    assert board["score"][0] < 0.171


def test_blog_paper_repeats_the_published_result(data_file, cli, tmp_path):
    data_file(BLOG)
    stdout = cli("run", "blog-paper", "--out", tmp_path / "run").stdout
    summary = harness.Run(tmp_path / "run").info["summary"]
    assert summary["parameters"] == 1665
    assert summary["mean of the best 5 runs"] == pytest.approx(0.154109, abs=0.001)
    assert "selects on test data" in stdout
    assert "mean of all 10 runs" in stdout
