import functools
import hashlib
import http.server
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.preprocessing import MinMaxScaler

import harness
from harness.datasets.files import data_folder
from harness.splitting.splits import make_splits, preprocessed, seal_test_rows

CONTENT = b"a,b\n1,2\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """The URL of a server on loopback, with an empty cache and no HARNESS_DATA."""
    served = tmp_path / "served"
    served.mkdir()
    (served / "table.csv").write_bytes(CONTENT)
    (served / "other.csv").write_bytes(b"<html>")
    with zipfile.ZipFile(served / "all.zip", "w") as archive:
        archive.writestr("table.csv", CONTENT)
    monkeypatch.delenv("HARNESS_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_missing_file_is_downloaded_once(publisher, tmp_path):
    file = harness.DataFile("set/table.csv", f"{publisher}/table.csv", SHA256)
    assert file.path() == tmp_path / "cache/sweep-harness/set/table.csv"
    (tmp_path / "served/table.csv").unlink()
    assert file.path().read_bytes() == CONTENT


def test_an_archive_is_checked_by_its_member(publisher):
    file = harness.DataFile("set/all.zip", f"{publisher}/all.zip", SHA256, member="table.csv")
    assert zipfile.is_zipfile(file.path())


@pytest.mark.parametrize(("name", "cause"), [("gone.csv", "HTTP 404"), ("other.csv", "SHA-256")])
def test_a_failed_download_gives_the_url_and_the_path(publisher, tmp_path, name, cause):
    with pytest.raises(harness.InputError, match=cause) as raised:
        harness.DataFile("set/table.csv", f"{publisher}/{name}", SHA256).path()
    place = tmp_path / "cache/sweep-harness/set/table.csv"
    assert f"Get it from {publisher}/{name} and put it at {place}" in str(raised.value)
    assert not list(place.parent.iterdir())


def test_missing_data_exits_2_and_makes_no_run(publisher, cli, write, tmp_path):
    task = f"""
        import harness
        file = harness.DataFile("set/table.csv", "{publisher}/gone.csv", "{SHA256}")
        define = harness.task(space={{}}, metric="m", mode="min", data=file.path)
        task = define(lambda config, split: {{}})
    """
    stderr = cli("run", write("task.py", task), "--data", tmp_path, code=2).stderr
    assert len(stderr.splitlines()) == 2
    assert f"{publisher}/gone.csv and put it at {tmp_path}/set/table.csv" in stderr
    assert not (tmp_path / "results").exists()


def test_lookup_order_and_a_changed_copy(publisher, write, tmp_path, monkeypatch):
    file = harness.DataFile("set/table.csv", f"{publisher}/table.csv", SHA256)
    file.path()
    from_variable = write("variable/set/table.csv", CONTENT.decode())
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path / "variable"))
    assert file.path() == from_variable
    write("option/set/table.csv", "edited")
    with data_folder(tmp_path / "option"), pytest.raises(harness.InputError, match="option/set"):
        file.path()


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame, scipy.sparse.coo_matrix, list])
def test_test_training_and_validation_rows_partition_the_groups(wrap):
    ids = np.arange(200)
    dataset = seal_test_rows(
        harness.Dataset(wrap(ids[:, None]), ids, groups=ids // 4), None, 0.2, 0
    )
    [split] = make_splits(dataset, harness.Holdout(0.25), 0)
    groups = [set(rows // 4) for rows in (split.y_train, split.y_val, dataset.y_test)]
    assert list(map(len, groups)) == [30, 10, 10]
    assert len(set.union(*groups)) == 50
    assert dataset.digest() != harness.Dataset(wrap(ids[:, None]), ids).digest()


def test_preprocessing_is_fitted_on_training_rows_alone():
    ids = np.arange(50.0) ** 2
    dataset = harness.Dataset(pd.DataFrame({"a": ids}), ids)
    split, _ = preprocessed(make_splits(dataset, harness.Holdout(0.8), 0)[0], MinMaxScaler())
    expected = (split.y_val - split.y_train.min()) / np.ptp(split.y_train)
    assert np.allclose(split.x_val[:, 0], expected)
    assert split.features == ["a"]


def test_rows_must_match():
    with pytest.raises(harness.InputError, match="x has 3 rows, but y has 2"):
        harness.Dataset(np.zeros((3, 1)), np.zeros(2))


def test_a_file_is_taken_out_of_its_publishers_archive(publisher):
    file = harness.DataFile("set/t.csv", f"{publisher}/all.zip", SHA256, extract="table.csv")
    assert file.path().read_bytes() == CONTENT


def held_out(validation, **rows):
    ids = np.arange(60)
    dataset = harness.Dataset(ids[:, None], rows.pop("y", ids), **rows)
    return [(s.x_train[:, 0], s.x_val[:, 0]) for s in make_splits(dataset, validation, 0)]


@pytest.mark.parametrize("groups", [None, np.arange(60) // 2])
def test_stratified_folds_partition_the_rows_and_share_out_a_rare_class(groups):
    y = np.arange(60) < 10
    folds = held_out(harness.KFold(5, stratify=True), y=y, groups=groups)
    assert sorted(np.concatenate([val for _, val in folds])) == list(range(60))
    assert [y[val].sum() for _, val in folds] == [2] * 5
    assert groups is None or not any(set(groups[a]) & set(groups[b]) for a, b in folds)


def test_folds_by_time_train_on_the_past_and_test_on_the_end():
    times = np.random.default_rng(0).integers(0, 20, 60)
    folds = held_out(harness.TimeFolds(3), times=times)
    assert len(folds) == 3
    assert all(times[train].max() < times[val].min() for train, val in folds)
    sealed = seal_test_rows(harness.Dataset(times, times, times=times), harness.TimeFolds(), 0.2, 0)
    assert sealed.y.max() < sealed.y_test.min()


def test_given_folds():
    folds = held_out(harness.GivenFolds(), folds=np.repeat([1, -1, 0], 20))
    assert [val.tolist() for _, val in folds] == [list(range(40, 60)), list(range(20))]


def test_very_many_groups_stay_whole_and_keep_the_classes_shares():
    groups = np.arange(40_000) // 2
    data = harness.Dataset(groups[:, None], (groups % 10 == 0).astype(int), groups=groups)
    folds = harness.KFold(4, stratify=True).folds(data, seed=0)
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(40_000))
    for train, held_out in folds:
        assert not set(groups[train]) & set(groups[held_out])
        assert data.y[held_out].mean() == 0.1
