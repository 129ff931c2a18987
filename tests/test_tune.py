import signal

import numpy as np
import pandas as pd
import pytest

import harness
from harness.automl.task import task_and_profile

QUICK = {"trials": 5, "seeds": 2, "finalists": 1, "max_steps": 4}


def mixed_table(rows=240):
    generator = np.random.default_rng(0)
    size, colour = generator.normal(size=rows), generator.choice(["red", "blue", "green"], rows)
    mood = generator.choice(["fine", "awful"], rows)
    return pd.DataFrame(
        {
            "customer_id": generator.permutation(rows) + 1000,
            "size": np.where(np.arange(rows) % 17, size, np.nan),
            "colour": colour,
            "town": [f"town {n}" for n in generator.integers(90, size=rows)],
            "bought": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows), "D"),
            "review": [f"it was really {word} on day {n}" for n, word in enumerate(mood)],
            "price": size
            + (colour == "red")
            + 2 * (mood == "fine")
            + generator.normal(0, 0.3, rows),
        }
    )


@pytest.fixture
def tune(shared_ray, tmp_path_factory):
    def run(data, target, **options):
        out = tmp_path_factory.mktemp("run")
        return harness.tune(data, target, out=out, quiet=True, **QUICK | options)

    return run


def test_regression_from_the_command_line_uses_every_kind_of_column(cli, tmp_path):
    table = mixed_table()
    table.to_csv(tmp_path / "sales.csv", sep=";", decimal=",", index=False)
    done = cli(
        "tune",
        "sales.csv",
        "--target",
        "Price",
        "--models",
        "dummy,linear",
        "--out",
        "run",
        "--trials",
        6,
    )
    assert "Regression on 'price', scored by rmse." in done.stderr
    assert (
        "1 number (size); 2 category (colour, town); 1 date (bought); 1 text (review)"
        in done.stderr
    )
    assert "Left out 'customer_id': looks like an id." in done.stderr
    final = harness.Run(tmp_path / "run").final
    assert final["test_mean"][0] < 0.5 * final["test_mean"].iloc[-1]
    assert final["verdict"].tolist()[-1] == "worse"

    unseen = table.head(2).assign(colour="mauve", town=None, size=np.nan).drop(columns="price")
    assert np.isfinite(harness.predict(tmp_path / "run", unseen)["prediction"]).all()
    assert "8 of 8 trials" in cli("resume", "run", "--trials", 8).stdout


def test_multi_class_compares_every_family_and_predicts_labels(tune):
    table = mixed_table()
    table["grade"] = pd.qcut(table.pop("price"), 3, labels=["low", "mid", "top"]).astype("str")
    table.loc[:1, "grade"] = "odd", None
    run = tune(table, "grade")
    assert set(run.final["param_family"]) == {"dummy", "linear", "boosting", "mlp"}
    assert run.final["test_mean"].notna().all()
    predicted = harness.predict(run, table)
    assert list(predicted) == ["prediction", *(f"probability_{c}" for c in ("low", "mid", "top"))]
    assert (predicted["prediction"] == table["grade"]).mean() > 0.6


@pytest.mark.parametrize("family", ["linear", "boosting", "monotone"])
def test_every_family_obeys_a_constraint_that_the_data_contradicts(tune, family):
    table = mixed_table()[["size", "colour", "price"]]
    table["price"] = table["price"] > 1.5
    run = tune(table, "price", decreasing="size", models=family, trials=1, seeds=1)
    sizes = pd.DataFrame({"size": np.linspace(-4, 4, 50), "colour": "red"})
    assert (np.diff(harness.predict(run, sizes)["probability_True"]) <= 1e-6).all()


def profile(table, target="price", **options):
    return task_and_profile("t", data=table, target=target, **options)


def test_a_leak_is_pointed_out_and_an_honest_column_is_not():
    table = mixed_table()
    [warning] = profile(table.assign(with_tax=np.exp(table["price"])))[1].warnings
    assert "'with_tax' alone predicts the target almost perfectly" in warning
    labels = table.assign(price=table["price"] > 1, band=np.where(table["price"] > 1, "hi", "lo"))
    assert ["'band'" in warning for warning in profile(labels)[1].warnings] == [True]


def test_imbalance_groups_time_and_copies_shape_the_folds():
    table = mixed_table()
    task, found = profile(table.assign(price=np.arange(240) % 40 == 0))
    assert task.validation.stratify and "2.5% of the rows" in found.decisions[0]
    assert isinstance(profile(table, time="bought")[0].validation, harness.TimeFolds)
    assert "town" not in profile(table, group="town")[1].dataset.x
    groups = profile(pd.concat([table, table[:9]]).drop(columns="customer_id"))[1].dataset.groups
    assert groups[-9:].tolist() == groups[:9].tolist()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "prize"}, "unknown column 'prize'; did you mean 'price'"),
        ({"price": 3.0}, {}, "is always 3.0: a constant"),
        ({"price": "yes"}, {}, "is always yes: a single class"),
        ({}, {"target": "review"}, "240 classes, over the limit of 100"),
        ({}, {"drop": "twon"}, "did you mean 'town'"),
        ({}, {"increasing": "colour"}, "does not hold numbers"),
        ({}, {"increasing": "size", "models": "mlp"}, "mlp cannot obey"),
        ({}, {"metric": "rsme"}, "did you mean 'rmse'"),
        ({}, {"test": mixed_table()}, "240 of its 240 rows are training rows"),
        (
            {},
            {"test": mixed_table(50), "group": "colour"},
            "the colour 'blue' is among the training",
        ),
        ({}, {"increasing": "size", "drop": "size"}, "both dropped and used"),
        ({}, {"kinds": {"size": "nmber"}}, "unknown kind 'nmber'; did you mean 'number'"),
        ({}, {"kinds": {"colour": "number"}}, "column 'colour', row 0: '.*' is not a number"),
        ({"price": [*range(100), "ask", *range(139)]}, {}, "row 100: 'ask' is not a number"),
        ({}, {"time": "colour"}, "--time needs dates or numbers"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(harness.InputError, match=message):
        profile(mixed_table().assign(**change), **options)


def test_too_few_rows_are_named():
    with pytest.raises(harness.InputError, match="4 rows are too few to fill the folds"):
        profile(mixed_table(4))


@pytest.mark.parametrize("classes", [["APAC", "EU", "NA"], ["+", "-"], ["?", "N/A", "None"]])
def test_classes_are_kept_as_written(write, classes):
    rows = "".join(f"{n / 7},{name}\n" for n, name in enumerate([*classes * 10, ""]))
    found = profile(write("t.csv", f"x,price\n{rows}"))[1]
    assert found.target.classes == classes
    assert "Rows left out for having no target: 1." in found.decisions


def test_a_count_of_time_is_no_id_and_a_declared_kind_holds():
    count = np.arange(240)
    table = mixed_table().assign(built=count + 1785, week=count, line=count, n=count, z=count % 9)
    kinds = {"customer_id": "number", "z": "category", "price": "number"}
    found = profile(table.assign(price=count % 2), time="n", kinds=kinds)[1]
    assert [name for name in table if name not in found.kinds] == ["price", "line"]
    assert (found.kinds["z"], found.target.classes) == ("category", None)
    coded = profile(table.assign(price=count % 3), kinds={"price": "category"})[1]
    assert coded.target.classes == ["0", "1", "2"]


def test_rows_are_ordered_by_instant_and_the_feature_keeps_the_local_hour():
    at = ["2024-02-01T09:00+09:00", "2024-02-01T01:00+00:00"] * 120
    data = profile(mixed_table().assign(at=at), time="at")[1].dataset
    assert data.x["at"].dt.hour[:2].tolist() == [9, 1]
    assert data.times.dt.hour[:2].tolist() == [0, 1]


def test_a_column_of_numbers_and_text_loses_neither():
    depth = [f"{n * 7 % 240},5" for n in range(240)]
    depth[3:7] = "K21", "K21", "300 - 450", "1.234"
    task, found = profile(mixed_table()[["size", "price"]].assign(depth=depth))
    assert any("'depth' holds numbers and text" in line for line in found.decisions)
    encoder = task.preprocess["boosting"].fit(found.dataset.x, found.dataset.y)
    rows = pd.DataFrame(encoder.transform(found.dataset.x), columns=encoder.get_feature_names_out())
    assert rows["depth: number"][2:7].fillna(-1).tolist() == [14.5, -1, -1, 375, 1234]
    assert rows["is__depth_k21"][2:7].tolist() == [0, 1, 1, 0, 0]


def coin_flips(rows, values, columns):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.integers(values, size=(rows, columns)) / 4).add_prefix("x")
    return table.assign(price=generator.choice(["no", "yes"], rows))


@pytest.mark.parametrize(
    ("values", "columns", "times"),
    [(10**6, 8, 2), (10**6, 8, 10), (10**6, 1, 3), (2, 10, 2), (2, 20, 8), (10, 2, 2)],
)
def test_copies_stay_together_however_many_they_are(values, columns, times):
    groups = profile(pd.concat([coin_flips(400, values, columns)] * times))[1].dataset.groups
    if values**columns > 400:
        assert (groups.reshape(times, -1) == groups[:400]).all()
    else:  # equal rows are alike, so any of them can stand for the copy
        assert set(np.bincount(groups)) == {times}


def test_rows_drawn_with_replacement_stay_together():
    table = coin_flips(400, 10**6, 3).sample(1200, replace=True, random_state=0)
    assert profile(table)[1].dataset.groups.tolist() == pd.factorize(table.index)[0].tolist()


def test_natural_repeats_are_not_grouped():
    table = coin_flips(3000, 6, 2)
    town = (4 * table["x0"] + 24 * table["x1"]).astype(int)
    places = pd.DataFrame({"town": town, "region": town // 6}).map("place {}".format)
    assert profile(table)[1].dataset.groups is None
    for features in (table, places, pd.get_dummies(town, dtype=int)):
        natural = features.assign(price=town % 2)
        assert profile(natural)[1].dataset.groups is None


def test_a_test_file_is_read_like_training_and_its_copies_leave_training():
    table = coin_flips(400, 1000, 3)
    german = table.assign(x0=(table["x0"] * 4 + 1000).map("{:,.0f}".format).str.replace(",", "."))
    training = german[:300].assign(x0=["1.000,5", *german["x0"][1:300]])
    data = profile(training, test=german[290:])[1].dataset
    assert data.x_test["x0"].min() >= 1000
    assert (data.rows, len(data.x_test)) == (290, 110)


def test_the_time_budget_covers_reading_the_table(monkeypatch):
    monkeypatch.setattr("harness.automl.profile.read_table", lambda *_, **__: signal.pause())
    with pytest.raises(harness.RunFailed, match="budget of 1 s ran out while the table was read"):
        harness.tune("slow.csv", "price", time_budget=1)


def test_a_large_table_of_short_cells_is_compact_and_encodes_the_same(monkeypatch, tmp_path):
    table = coin_flips(300, 8, 6).assign(kind=["a", "NA", ""] * 100, tenth=[0.1, 0.2] * 150)
    table.to_csv(tmp_path / "t.csv", index=False)

    def encoded():
        task, found = profile(tmp_path / "t.csv")
        x, y = found.dataset.x, found.dataset.y
        return x.dtypes[["x0", "kind", "tenth"]], y, task.preprocess["linear"].fit_transform(x, y)

    _, *plain = encoded()
    monkeypatch.setattr("harness.table_reader.delimited.MANY_CELLS", 100)
    dtypes, *compact = encoded()
    assert list(map(str, dtypes)) == ["float32", "category", "float64"]
    assert all(map(np.array_equal, plain, compact))
