"""Reports and comparisons, opened in a real browser that has no network."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import harness
from harness.seeds import derive_seed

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


def plotted(page, caption):
    return page.locator(".plot").nth(captions(page).index(caption)).evaluate("plot => plot.data")


def column(page, section, name):
    place = page.locator(f"{section} th").all_inner_texts().index(name) + 1
    return page.locator(f"{section} td:nth-child({place})").all_inner_texts()


@pytest.mark.parametrize("depths", [[None, 3], [*range(2, 13), None]], ids=["common", "rare"])
def test_none_is_a_value_and_differs_from_does_not_apply(sweep, open_page, depths):
    space = {
        "idle": harness.Integer(1, 8),
        "kind": harness.Choice(["tree", "line"]),
        "depth": harness.when(harness.Choice(depths), kind="tree"),
    }
    define = harness.task(space=space, metric="loss", mode="min", search="grid")
    run = sweep(define(lambda config: {"loss": int(config.get("depth", 1) is not None)}))
    board = run.leaderboard
    assert board["param_depth"][0] == "None" and run.best_params["depth"] is None
    assert board["param_depth"].isna().tolist() == (board["param_kind"] == "line").tolist()
    assert " None" in str(run).splitlines()[2]

    page = open_page(run.path / "report.html")
    [bars] = plotted(page, "Parameter importance")
    shares = dict(zip(bars["y"], bars["x"], strict=True))
    assert bars["y"][0] == "depth" and shares["idle"] < 0.02
    assert "None" in plotted(page, "depth")[1]["x"]
    page.locator("#leaderboard").get_by_role("button", name="depth").click()
    assert column(page, "#leaderboard", "depth")[0] == str(min(filter(None, depths)))


def test_text_that_looks_like_another_value_stays_apart_from_it(sweep):
    space = {"x": harness.Choice([None, "None", 1, "1", "a"])}
    define = harness.task(space=space, metric="loss", mode="min", search="grid")
    board = sweep(define(lambda config: {"loss": 0})).leaderboard
    assert board["param_x"].tolist() == ["None", "'None'", "1", "'1'", "a"]


def test_close_and_large_numbers_keep_their_digits(sweep, open_page):
    @harness.task(space={"n": harness.Integer(0, 29)}, metric="loss", mode="min", search="grid")
    def close(config):
        return {"loss": 137_973.9 + config["n"] / 10_000, "count": 2**53 + 1}

    run = sweep(close)
    page = open_page(run.path / "report.html")
    expected = [137_973.9 + n / 10_000 for n in range(15)]
    assert list(map(float, column(page, "#leaderboard", "score"))) == pytest.approx(
        expected, abs=1e-9
    )
    assert column(page, "#leaderboard", "count")[0] == "9007199254740993"
    assert len(set(plotted(page, "n")[1]["y"])) == 30
    assert "loss 137973.9." in page.locator(".findings").inner_text()
    assert "e+" not in page.locator("body").inner_text().split("Provenance")[0] + str(run)


def lucky_task(breaks=False):
    """The family `lucky` leads the search, and `steady` wins on fresh seeds."""
    space = {
        "kind": harness.Choice(["lucky", "steady"]),
        "luck": harness.when(harness.Float(0, 0.1), kind="lucky"),
        "rate": harness.when(harness.Float(0, 0.1), kind="steady"),
        "idle": harness.Float(0, 1),
    }
    options = {"data": lambda: (np.zeros((50, 1)), np.arange(50.0)), "test_size": 0, "seeds": 2}

    @harness.task(space=space, metric="loss", mode="min", family="kind", max_steps=2, **options)
    def lucky(config, split):
        in_search = config.batch_seed == derive_seed(0, "batches", 0, 0)
        if config["kind"] == "steady":
            loss = 2 + config["rate"]
        else:
            loss = 1 + config["luck"] if in_search else 1 / 0 if breaks else 3
        yield from ({"loss": loss + 1}, {"loss": loss})

    return lucky


@pytest.mark.parametrize(("breaks", "reason"), [(False, "against 3."), (True, "ZeroDivisionError")])
def test_the_charts_are_the_winners_and_the_page_says_why(sweep, open_page, breaks, reason):
    run = sweep(lucky_task(breaks), trials=400, scheduler="none")
    first, winner = run.leaderboard["trial_id"][0], run.final.iloc[0]
    assert winner["param_kind"] == "steady"
    page = open_page(run.path / "report.html")
    [red] = [c for c in plotted(page, "Learning curves") if c["name"].startswith("winner")]
    assert red["line"]["color"] == "#d1495b"
    assert red["y"][:2] == [winner["search_score"] + 1, winner["search_score"]]
    assert plotted(page, "Parameter importance")[0]["y"] == ["rate", "idle"]
    said = page.locator("#leaderboard p").inner_text()
    assert said.startswith(f"Trial {first} leads the leaderboard, but trial {winner['trial_id']} ")
    assert reason in said and said in str(run)


def shifted_task(name):
    """The larger `shift` is better on validation rows and worse on test rows."""
    x, y = np.zeros((80, 1)), np.random.default_rng(0).normal(0, 0.1, 80) + len(name)
    dataset = harness.Dataset(x[:40], y[:40] + 1, x[40:], y[40:])
    options = {"data": lambda: dataset, "scorer": harness.metrics.rmse, "deterministic": True}

    @harness.task(name=name, space={"shift": 0}, metric="rmse", mode="min", **options)
    def shifted(config, split):
        model = DummyRegressor(strategy="constant", constant=len(name) + config["shift"])
        return {"model": model.fit(split.x_train, split.y_train)}

    return shifted


def test_a_comparison_has_one_order_and_says_who_won(sweep, open_page, tmp_path):
    runs = [
        sweep(shifted_task("t"), set={"shift": shift}, out=tmp_path / name)
        for name, shift in {"plain": 0, "raised": 1}.items()
    ]
    comparison = harness.compare(*runs, out=tmp_path / "out")
    assert comparison.table[["entrant", "rank", "verdict"]].to_numpy().tolist() == [
        ["raised", 1, "winner"],
        ["plain", 2, "better"],
    ]
    [sentence] = comparison.lines
    assert sentence.startswith("raised wins t,") and sentence.endswith("it loses to plain.")
    page = open_page(tmp_path / "out/comparison.html")
    assert page.locator(".findings").inner_text() == sentence
    assert sentence in str(comparison) and sentence in (tmp_path / "out/comparison.md").read_text()


def test_ranks_across_tasks_are_not_flattered_by_validation(sweep):
    runs = [sweep(shifted_task(name), set={"shift": n}) for name in ("a", "bb") for n in (0, 1)]
    comparison = harness.compare(*runs)
    assert comparison.across.mean_ranks.to_dict() == {"shift=0": 1, "shift=1": 2}
    assert comparison.lines[0] == "No entrant is shown to win across the 2 tasks."
