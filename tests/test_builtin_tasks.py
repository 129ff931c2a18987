import numpy as np
import pandas as pd
import pytest

import harness
from harness.datasets import blog_feedback
from harness.definition.code import Code
from harness.definition.plan import make_plan
from harness.definition.task_loading import load_task

BLOG = "blog/blogfeedback.zip"


def test_each_listed_task_loads_under_its_name():
    listings = harness.tasks()
    assert {"blog", "blog-paper", "diabetes"} <= {listing.name for listing in listings}
    assert all(load_task(listing.name).name == listing.name for listing in listings)


@pytest.mark.parametrize(
    ("name", "metric", "mode"),
    [
        ("auto", "mse", "min"),
        ("blog", "rmse", "min"),
        ("compas", "accuracy", "max"),
        ("diabetes", "rmse", "min"),
        ("heart", "accuracy", "max"),
        ("loan", "accuracy", "max"),
    ],
)
def test_a_monotone_task_keeps_its_own_file_and_metric(name, metric, mode):
    task = load_task(name)
    assert (task.source_file.name, task.metric, task.mode) == (f"{name}.py", metric, mode)
    assert Code.of(task, None).imports_any("harness.estimators.monotone")  # so it may use a GPU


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
    [split] = make_plan("blog").splits["minmax"]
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


def test_pitchfork_subsets_match_the_reference(data_file, sweep):
    data_file("pitchfork")
    expected = pd.read_csv(data_file("../reference/pitchfork_subsets.csv"))
    found = pd.read_csv(sweep("pitchfork-subsets").path / "part_1.1_results.csv")
    pd.testing.assert_frame_equal(found, expected, atol=1e-6, rtol=0)


def test_pitchfork_lasso_matches_the_reference(data_file, sweep):
    data_file("pitchfork")
    run = sweep("pitchfork-lasso")
    assert run.best_params["alpha"] == pytest.approx(0.000168570125521, abs=1e-12)
    coefficients = pd.read_csv(run.path / "coefficients.csv")["coefficient"]
    assert (np.count_nonzero(coefficients), len(coefficients)) == (484, 691)
    scores = (
        run.final["validation_mean"][0],
        run.refits["training_rmse"][0],
        run.final["test_mean"][0],
    )
    assert scores == pytest.approx((1.160231, 1.122921, 1.16498), abs=1e-5)


def test_pitchfork_cv_matches_the_reference(data_file, sweep):
    data_file("pitchfork")
    expected = pd.read_csv(data_file("../reference/pitchfork_cv.csv"))
    found = pd.read_csv(sweep("pitchfork-cv").path / "part_1.4_results.csv")
    for model, tolerance in {"Ridge": 1e-6, "KNN": 1e-3, "DTR": 0.03}.items():
        rows = expected["model_name"] == model
        pd.testing.assert_frame_equal(found[rows], expected[rows], atol=tolerance, rtol=0)


def test_the_logistic_race_stops_hopeless_step_sizes_and_no_other_solver(sweep):
    run = sweep("logistic", set={"max_seconds": 0.3, "rows": 2000})
    board = run.leaderboard
    assert set(board.loc[board["status"] == "pruned", "param_solver"]) == {"gradient-descent"}
    finished = set(board.loc[board["score"] <= 1e-8, "param_solver"])
    assert {"newton", "newton-cg", "l-bfgs", "sklearn-newton-cholesky"} <= finished
    assert run.history.groupby("trial_id")["iterations"].is_monotonic_increasing.all()


def test_the_logistic_race_runs_on_a_table(sweep, write):
    rows = [f"{n % 7},{'ab'[n % 2]},{'yes' if n % 3 else 'no'}" for n in range(60)]
    table = write("t.csv", "\n".join(["size,kind,Sold", *rows]))
    run = sweep("logistic", set={"table": table, "target": "sold", "solver": "newton"})
    assert run.leaderboard["score"].tolist() == [1e-8]
    with pytest.raises(harness.InputError, match="separable"):
        sweep("logistic", set={"table": write("s.csv", "x,y\n1,0\n2,0\n3,1"), "target": "y"})


def test_posts_beats_the_median_on_clicks(data_file, sweep):
    data_file("facebook")
    final = sweep("posts", trials=8, seeds=2, finalists=1).final.set_index("param_family")
    assert final["test_smape_clicks"]["network"] < final["test_smape_clicks"]["median"] - 0.02
    assert final["test_accuracy"].tolist() == pytest.approx(1 - final["test_mean"])


def test_posts_runs_on_a_table_with_text(data_file, sweep):
    table = data_file("samples/cnn_facebook_statuses.csv")
    columns = {"inputs": "status_message,status_type", "targets": "num_shares,num_comments"}
    run = sweep("posts", set={"table": table, **columns}, trials=3, seeds=2, max_steps=2)
    features = list(harness.load_model(run).preprocess.get_feature_names_out())
    assert {"status_message: length", "status_message: link"} <= set(features)
    assert list(harness.predict(run, table)) == ["prediction_num_shares", "prediction_num_comments"]


@pytest.mark.parametrize(
    ("name", "parameters", "units"), [("auto", 848, 21), ("heart", 1605, 22), ("compas", 2317, 27)]
)
def test_the_papers_other_tasks_have_its_parameter_counts(
    data_file, sweep, name, parameters, units
):
    data_file(name)
    run = sweep(name, set={"units": units}, trials=1, max_steps=1, search_only=True)
    assert run.leaderboard["parameters"].tolist() == [parameters]


def test_loan_runs_on_a_table_of_its_shape(sweep, tmp_path):
    x = pd.DataFrame(np.random.default_rng(0).random((300, 28))).add_prefix("feature_")
    (tmp_path / "loan").mkdir()
    for part in ("train", "test"):
        x.assign(ground_truth=(x["feature_1"] > 0.5) * 1).to_csv(
            tmp_path / f"loan/{part}_loan.csv", index=False
        )
    run = sweep("loan", data=tmp_path, set={"units": 8, "n_layers": 2}, trials=1, search_only=True)
    assert run.leaderboard["parameters"].tolist() == [577]


@pytest.mark.parametrize("family", ["network", "boosting"])
def test_a_saved_winner_repeats_its_score_in_a_new_process_and_is_monotone(
    data_file, sweep, cli, tmp_path, family
):
    test = pd.read_csv(data_file("auto/test_auto.csv"))
    options = {"trials": 2, "seeds": 2, "finalists": 1, "max_steps": 4}
    run = sweep("auto", space="monotone-wide", set={"family": family}, **options)
    heavier = test.assign(Weight=test["Weight"] + 0.3, Horsepower=test["Horsepower"] + 0.01)
    shuffled = pd.concat([test, heavier]).iloc[:, ::-1].rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "rows.csv", index=False)

    done = cli(
        "predict", run.path, "rows.csv", "--out", "p.csv", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "ray" not in done.stderr.split()
    before, after = np.split(pd.read_csv(tmp_path / "p.csv")["prediction"].to_numpy(), 2)
    recorded = harness.load_model(run).card["test_score"]
    assert recorded == run.refits["score"][0]
    assert harness.metrics.mse(test["ground_truth"], before) == pytest.approx(recorded, rel=1e-5)
    assert (after <= before + 1e-5).all() and (after < before).any()
    curves = run.tables["response_curves"].groupby("feature")["prediction"]
    assert (curves.diff().dropna() <= 1e-5).all()
