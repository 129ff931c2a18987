"""`predict` reads new rows as training read its own, and decides nothing again."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

import harness
from harness.table_reader.formats import ColumnFormat, attached_formats
from harness.table_reader.reading import read_like_training

FORMAT_1 = Path(__file__).parent / "fixtures/format-1-table"
ROWS = 150
GERMAN = str.maketrans(",.", ".,")


def written_table():
    """Text that a small batch would be misread from, the same values with types, and a target."""
    generator = np.random.default_rng(0)

    def some(*choices):
        return pd.Series(generator.choice(choices, ROWS), dtype="str")

    area = pd.Series(generator.integers(500, 3000, ROWS) + generator.choice([0, 0, 0.5], ROWS))
    rate = pd.Series(generator.integers(100, 3000, ROWS) / 1000)
    day = pd.Series(pd.to_datetime(generator.integers(19_400, 19_700, ROWS), unit="D"))
    depth = pd.Series(generator.integers(900, 1400, ROWS).astype(object))
    depth[::9], depth[4::18] = "K21", "300 - 450"
    text = pd.DataFrame(
        {
            "id": [f"{n:04}" for n in range(ROWS)],
            "area": area.map(lambda n: f"{n:,.1f}".removesuffix(".0").translate(GERMAN)),
            "rate": rate.map(lambda n: f"{n:.3f}".translate(GERMAN)),
            "day": day.dt.strftime("%d/%m/%Y"),
            "at": [f"2024-02-01T{n % 24:02}:15:00" for n in range(ROWS)] + some("+09:00", "Z"),
            "code": some("4.1", "4.10", "K9", "M3", "007", "Z"),
            "region": some("EU", "NA", "-", ""),
            "depth": depth.map(lambda n: n if isinstance(n, str) else f"{n:,}".translate(GERMAN)),
            "note": [f'row {n} says "w{n % 7}; fine,\nreally"' for n in range(ROWS)],
        }
    )
    typed = text.assign(area=area, rate=rate, day=day)
    text.loc[5], typed.loc[5] = "", None
    y = area / 50 + 9 * rate + day.dt.month + 20 * (text["code"] == "4.10")
    return text, typed, (y + 30 * (text["region"] == "NA")).map("{:.1f}".format)


TEXT, TYPED, TARGET = written_table()
WRITERS = {
    "a.csv": lambda rows, path: TEXT.loc[rows].to_csv(path, index=False),
    "b.csv": lambda rows, path: TEXT.loc[rows].to_csv(path, index=False, sep=";"),
    "c.tsv": lambda rows, path: TEXT.loc[rows].iloc[:, ::-1].to_csv(path, index=False, sep="\t"),
    "d.csv.gz": lambda rows, path: TEXT.loc[rows].to_csv(path, index=False, sep="|"),
    "e.zip": lambda rows, path: TEXT.loc[rows].to_csv(path, index=False, lineterminator="\r\n"),
    "f.parquet": lambda rows, path: TEXT.loc[rows].to_parquet(path),
    "g.parquet": lambda rows, path: TYPED.loc[rows].to_parquet(path),
    # A sheet has no end but its last filled row, so a further column marks each row.
    "h.xlsx": lambda rows, path: TEXT.loc[rows].assign(n=1).to_excel(path, index=False),
    "i.xlsx": lambda rows, path: TYPED.loc[rows].assign(n=1).to_excel(path, index=False),
    "text": lambda rows, path: TEXT.loc[rows],
    "typed": lambda rows, path: TYPED.loc[rows],
    "arrow": lambda rows, path: TYPED.loc[rows].convert_dtypes(dtype_backend="pyarrow"),
}


@pytest.fixture(scope="module")
def folder(shared_ray, tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicting")
    table = TEXT.assign(y=TARGET.str.translate(GERMAN).mask(TEXT["id"] == ""))
    table.to_csv(folder / "all.csv", sep=";", index=False)
    options = {"models": "linear", "trials": 1, "set": {"alpha": 0.01}, "quiet": True}
    harness.tune(folder / "all.csv", "y", out=folder / "run", **options)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return harness.load_model(folder / "run")


@pytest.fixture(scope="module")
def whole(folder):
    return harness.predict(folder / "run", folder / "all.csv")["prediction"]


def test_the_whole_file_has_a_good_prediction_for_each_record(whole):
    assert len(whole) == ROWS
    assert (whole - TARGET.astype(float)).drop(5).abs().median() < 1


@pytest.mark.parametrize("form", WRITERS)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.lists(st.just(5) | st.integers(0, ROWS - 1), min_size=1, max_size=12))
def test_any_rows_in_any_order_and_format_predict_as_in_the_whole_file(
    folder, model, whole, form, rows
):
    frame = WRITERS[form](rows, folder / form)
    features, _ = model.read(folder / form if frame is None else frame)
    assert model.apply(features) == pytest.approx(whole[rows].to_numpy(), abs=1e-3)


def test_money_is_thousands_also_if_training_had_only_small_amounts(write):
    formats = attached_formats(harness.read_table(write("t.csv", "cost,rate\n€950,0.5\n")))
    rows, _ = read_like_training(write("new.csv", "cost,rate\n€4.473,1.234\n"), formats, formats)
    assert rows.iloc[0].tolist() == [4473, 1.234]


def test_the_model_as_an_object_reads_text_the_same(model, whole):
    assert model.predict(TEXT[:3]) == pytest.approx(whole[:3].to_numpy(), abs=1e-3)


def test_ids_are_copied_as_written_and_unseen_categories_are_counted(cli, folder, tmp_path):
    TEXT[:7].assign(region=["EU", "Mars", "", "mars", "NA", "", "eu"]).to_csv(tmp_path / "new.csv")
    done = cli("predict", folder / "run", "new.csv", "--include", "ID,area")
    table = pd.read_csv(io.StringIO(done.stdout), dtype="str", keep_default_na=False)
    assert list(table) == ["id", "area", "prediction"]
    assert table[["id", "area"]].equals(TEXT[["id", "area"]][:7])
    assert done.stderr.splitlines() == [
        "1 of 7 rows have no value for any feature",
        "'region' has an unseen category in 2 of 7 rows: 'Mars', 'mars'",
    ]


@pytest.mark.parametrize(
    ("change", "option", "same"),
    [
        ({"area": ["1.234", "900.25"]}, {"decimal": "."}, {"area": [1.234, 900.25]}),
        (
            {"day": ["2/1/2023", "1/31/2023"]},
            {"dates": "mdy"},
            {"day": ["2023-02-01", "2023-01-31"]},
        ),
    ],
)
def test_a_file_that_contradicts_training_needs_an_option(folder, change, option, same):
    [(name, value)], run, rows = option.items(), folder / "run", TYPED[1:3].assign(depth=900)
    with pytest.raises(
        harness.InputError, match=f"not written like the training.*--{name} {value}"
    ):
        harness.predict(run, rows.assign(**change))
    got = harness.predict(run, rows.assign(**change), **option)
    assert got.equals(harness.predict(run, rows.assign(**same)))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"area": "big"}, {}, "column 'area', row 0: 'big' is not a number"),
        ({"day": "soon"}, {}, "column 'day', row 0: 'soon' is not a date"),
        ({"id": ["a", "b", "Total"], "area": [1, 2, 3]}, {}, "row 2 holds totals"),
        ({}, {"include": "idd"}, "did you mean 'id'"),
        ({"prediction": 1}, {"include": "prediction"}, "the output has such a column"),
    ],
)
def test_bad_rows_are_named(folder, change, options, message):
    with pytest.raises(harness.InputError, match=message):
        harness.predict(folder / "run", TEXT[:3].assign(**change), **options)


def test_a_task_of_ones_own_gets_its_columns_as_it_was_trained_on_them(sweep, write):
    x = harness.read_table(write("t.tsv", "size\tn\n" + "1.234\t1\n7,5\t1\n" * 30))[["size"]]
    x = x.assign(job=[" a", " b", "NA"] * 20, on=[True, True, False, False] * 15)
    y = 10.0 * x["on"] + 100 * (x["job"] == " a")
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)

    @harness.task(
        space={},
        metric="rmse",
        mode="min",
        data=lambda: (x, y),
        preprocess=make_column_transformer((one_hot, ["job", "on"]), remainder="passthrough"),
        scorer=harness.metrics.rmse,
        deterministic=True,
    )
    def linear(config, split):
        return {"model": LinearRegression().fit(split.x_train, split.y_train)}

    model = harness.load_model(sweep(linear))
    rows, _ = model.read(write("new.csv", "job,on,size\n a,TRUE,1.234\nNA,false,2.500\n"))
    assert rows.to_numpy().tolist() == [[1234, " a", True], [2500, "NA", False]]
    assert model.predict(x[:2]) == pytest.approx([110, 10], abs=1e-6)


def test_a_table_run_of_format_1_predicts_what_it_did(tmp_path):
    run = harness.Run(shutil.copytree(FORMAT_1, tmp_path / "run"))
    assert run.final["param_family"][0] == "linear"
    then = pd.read_csv(FORMAT_1 / "predicted.csv", dtype="str", keep_default_na=False)
    expected = then["prediction"].astype(float)
    now = harness.predict(run, FORMAT_1 / "predicted.csv")["prediction"]
    assert now.to_numpy() == pytest.approx(expected, rel=1e-6)
    one = then[then["code"] == "4.10"][:1]
    alone = harness.predict(run, one, dates="dmy")["prediction"]
    assert alone.to_numpy() == pytest.approx(expected[one.index], rel=1e-6)
    assert "TableEncoder" in repr(harness.load_model(run).preprocess)


def test_an_ambiguous_cell_is_refused_when_another_column_contradicts_training(tmp_path):
    formats = dict.fromkeys(["area", "way"], ColumnFormat("number", ","))
    (file := tmp_path / "new.csv").write_text('area,way\n100.5,"4,200"\n')
    with pytest.raises(harness.InputError, match=r"4,200.*'area' is not written as in training"):
        read_like_training(file, formats, list(formats))
    assert read_like_training(file, formats, list(formats), decimal=".")[0]["way"][0] == 4200
    file.write_text('area,way\n"100,5","4,200"\n')
    assert read_like_training(file, formats, list(formats))[0]["way"][0] == 4.2
