"""Reports and comparisons, opened in a real browser that has no network."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from sklearn.linear_model import Ridge

import harness

HOSTILE = "</script><img src=x onerror='window.hacked=1'><a href='https://example.com'>x</a>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def open_page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)

        def open_file(path):
            page, problems = browser.new_context(offline=True).new_page(), []
            page.on("pageerror", problems.append)
            page.on("console", lambda message: message.type == "error" and problems.append(message))
            page.on("request", lambda sent: sent.url.startswith("file:") or problems.append(sent))
            page.goto(Path(path).as_uri())
            page.wait_for_selector("body[data-drawn]")
            assert not problems
            assert page.locator(".plot").count() == page.locator(".plot .plot-container").count()
            return page

        yield open_file
        browser.close()


def captions(page):
    return page.locator("figcaption").all_inner_texts()


def test_a_large_report_sorts_pages_and_keeps_text_as_text(sweep, open_page):
    space = {
        "x": harness.Float(-1, 1),
        "idle": harness.Float(0, 1),
        HOSTILE: harness.Choice([HOSTILE, "b"]),
    }

    @harness.task(space=space, metric="loss", mode="min", max_steps=9, name=HOSTILE)
    def bowl(config):
        if config["x"] > 0.99:
            raise ValueError(HOSTILE)
        for step in range(1, 10):
            yield {"loss": config["x"] ** 2 + 1 / step}

    page = open_page(sweep(bowl, trials=10_000).path / "report.html")
    assert page.locator("section").first.get_attribute("id") == "verdict"
    assert captions(page) == [
        *["Learning curves", "Best score against time", "Score against cost"],
        *["Parameter importance", "x", "idle", HOSTILE],
    ]
    importance = page.evaluate("document.querySelectorAll('.plot')[3].data[0]")
    assert importance["y"][0] == "x" and importance["x"][0] > 0.8
    assert page.locator("#failures tbody tr").count() == 1
    assert HOSTILE in page.locator("#failures").inner_text()
    assert page.locator("img, a[href*='example'], a[*|href*='example']").count() == 0
    assert page.evaluate("window.hacked") is None

    board = page.locator("#leaderboard")
    for _ in range(2):
        board.get_by_role("button", name="trial_id").click()
    board.get_by_role("button", name="Next").click()
    assert board.locator("tbody td").nth(1).inner_text() == "9984"


@pytest.mark.parametrize(
    ("task", "options", "chart"),
    [
        ("diabetes", {"trials": 3, "seeds": 2, "max_steps": 4}, "Response curves"),
        (
            "logistic",
            {"set": {"solver": harness.Choice(["newton", "l-bfgs"])}},
            "Loss by iterations",
        ),
        ("pitchfork-lasso", {}, "Lasso path"),
    ],
)
def test_tasks_add_their_own_charts(sweep, open_page, data_file, task, options, chart):
    if task.startswith("pitchfork"):
        data_file("pitchfork")
    run = sweep(task, **options)
    (run.path / "report.html").unlink()
    page = open_page(*harness.report(run.path))
    assert chart in captions(page)
    assert ("95% interval" in page.locator(".findings").inner_text()) == (task != "logistic")


def ridge_task(name, data_seed):
    generator = np.random.default_rng(data_seed)
    x = generator.normal(size=(200, 2))
    y = x[:, 0] * 3 + generator.normal(size=200)
    options = {"data": lambda: (x, y), "scorer": harness.metrics.rmse, "deterministic": True}
    space = {"alpha": harness.Choice([1, 100, 10_000])}
    define = harness.task(
        name=name, space=space, metric="rmse", mode="min", family="alpha", **options
    )
    return define(
        lambda config, split: {"model": Ridge(config["alpha"]).fit(split.x_train, split.y_train)}
    )


def test_families_are_ranked_across_tasks(sweep, cli, open_page, tmp_path):
    runs = [sweep(ridge_task(f"={seed}", seed)).path for seed in range(4)]
    printed = cli("compare", *runs, "--out", "out").stdout
    assert "Mean ranks over 4 tasks: 1 1.00, 100 2.00, 10000 3.00." in printed
    across = harness.compare(*runs).across
    assert across.p_value == pytest.approx(stats.chi2.sf(8, 2))
    assert across.critical_difference == pytest.approx(2.343 * (12 / 24) ** 0.5, abs=1e-3)

    table = pd.read_parquet(tmp_path / "out/comparison.parquet")
    assert table["verdict"].tolist() == ["winner", "worse", "worse"] * 4
    assert pd.read_csv(tmp_path / "out/comparison.csv")["task"][0] == "'=0"
    assert "Friedman" in (tmp_path / "out/comparison.md").read_text()
    assert captions(open_page(tmp_path / "out/comparison.html"))[0].startswith(
        "Critical difference"
    )


def test_runs_are_paired_only_on_the_same_rows(sweep):
    good, bad = (sweep(ridge_task("t", 0), set={"alpha": alpha}) for alpha in (1, 100))
    table = harness.compare(bad, good).table
    assert table[["entrant", "verdict"]].to_numpy().tolist() == [
        ["alpha=1", "winner"],
        ["alpha=100", "worse"],
    ]
    for other in (sweep(ridge_task("t", 1)), sweep(ridge_task("t", 0), seed=1)):
        with pytest.raises(harness.InputError, match="cannot be paired"):
            harness.compare(good, other)
