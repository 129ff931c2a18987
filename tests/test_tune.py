import numpy as np
import pandas as pd
import pytest

import harness
from harness.tables.task import task_and_profile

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
    assert "'with_tax' alone all but gives the target" in warning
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
        ({}, {"time": "colour"}, "--time needs dates or numbers"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(harness.InputError, match=message):
        profile(mixed_table().assign(**change), **options)


def test_too_few_rows_are_named():
    with pytest.raises(harness.InputError, match="4 rows are too few to fill the folds"):
        profile(mixed_table(4))
