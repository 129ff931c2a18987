"""Blog Feedback (Buza 2014; UCI, CC BY 4.0), as the benchmark table of Liu et al. 2020."""

import zipfile
from dataclasses import replace
from fnmatch import fnmatch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harness.datasets.sources import FILES
from harness.errors import InputError
from harness.splitting.dataset import Dataset

MONOTONE_ATTRIBUTES = [51, 52, 53, 54, 56, 57, 58, 59]
CONSTANT_ATTRIBUTES = [13, 33, 38, 278]
ATTRIBUTES = MONOTONE_ATTRIBUTES + [
    number for number in range(1, 281) if number not in MONOTONE_ATTRIBUTES + CONSTANT_ATTRIBUTES
]
FEATURES = [f"feature_{position}" for position in range(len(ATTRIBUTES))]
MONOTONE_FEATURES = FEATURES[: len(MONOTONE_ATTRIBUTES)]
MAX_COMMENTS = 8
TEST_FILES = 60


def load() -> Dataset:
    """Load the table with unscaled features. Training rows with equal features form a group."""
    [source] = FILES["blog_feedback"]
    path = source.path()
    with zipfile.ZipFile(path) as archive:
        test_files = sorted(n for n in archive.namelist() if fnmatch(n, "blogData_test-*.csv"))
        if len(test_files) != TEST_FILES:
            raise InputError(
                f"{path} has {len(test_files)} test files, not {TEST_FILES}.\n"
                f"Replace it with {source.url}"
            )
        x, y = _table([archive.read("blogData_train.csv")])
        x_test, y_test = _table([archive.read(name) for name in test_files])
    groups = pd.util.hash_pandas_object(x, index=False).to_numpy()
    return Dataset(x, y, x_test, y_test, groups)


def load_as_published() -> Dataset:
    """Load the table with each feature min-max scaled over training and test rows together."""
    dataset = load()
    both = pd.concat([dataset.x, dataset.x_test])
    low, span = both.min(), both.max() - both.min()
    return replace(dataset, x=(dataset.x - low) / span, x_test=(dataset.x_test - low) / span)


def _table(files: list[bytes]) -> tuple[pd.DataFrame, np.ndarray]:
    # Two quirks of the published table, kept so that scores compare with the literature:
    # each file loses its first row, and comment counts wrap around at 256.
    text = b"".join(content.partition(b"\n")[2] for content in files)
    names = [f"A{number}" for number in range(1, 281)] + ["comments"]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names),
        convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float32())),
    )
    comments = table["comments"].to_numpy() % 256
    kept = comments <= MAX_COMMENTS
    x = table.select([f"A{number}" for number in ATTRIBUTES]).filter(kept).rename_columns(FEATURES)
    return x.to_pandas(), comments[kept] / MAX_COMMENTS
