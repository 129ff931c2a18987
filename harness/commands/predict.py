"""`predict`: a saved winner on a new table."""

import os
import sys
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from harness.definition.command_options import PredictOptions
from harness.errors import InputError
from harness.results.folder import replace_file
from harness.results.run import RunReference
from harness.results.saved_model import load_model
from harness.results.text import to_csv
from harness.signatures import documents_options, refuse_unknown
from harness.table_reader.reading import TableSource
from harness.terminal import printable


@documents_options
def predict(
    run: RunReference, data: TableSource | np.ndarray, **options: Unpack[PredictOptions]
) -> pd.DataFrame:
    """Apply a run's saved model to new data, and return a row of predictions for each row.

    Args:
        run: A `Run`, or the path of a run folder.
        data: A DataFrame, an array, or a CSV, TSV, Parquet or Excel file. Columns are matched by
            name.

    Columns are read as they were in training, so `decimal` and `dates` are needed only for a file
    that is written differently. Unseen categories and empty rows are counted on stderr.
    """
    refuse_unknown(options, PredictOptions.__annotations__)
    out, include = options.pop("out", None), options.pop("include", None)
    path = None if out is None else Path(out).expanduser()
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    if path and path.exists() and isinstance(data, str | os.PathLike) and path.samefile(data):
        raise InputError(f"{path} is the input; choose another --out")
    model = load_model(run, trust=options.pop("trust", ()))
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        rows, copies = model.read(data, include, **options)
        table = model.tabulate(model.apply(rows))
        if taken := [name for name in copies if name in table]:
            raise InputError(f"cannot include {taken[0]!r}, since the output has such a column")
        table = pd.concat([copies, table], axis=1)
        if empty := rows.isna().all(axis=1).sum():
            print(f"{empty:,} of {len(rows):,} rows have no value for any feature", file=sys.stderr)
        for name, values in model.unseen_categories(rows).items():
            print(printable(_describe_unseen(name, values, len(rows))), file=sys.stderr)
    elif include:
        raise InputError("include needs a table with column names, and not an array")
    else:
        table = model.predict_table(data)
    if isinstance(data, pd.DataFrame):
        table.index = data.index
    if path:
        as_parquet = path.suffix.lower() == ".parquet"
        try:
            replace_file(
                path, table.to_parquet(index=False) if as_parquet else to_csv(table).encode()
            )
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
    return table


def _describe_unseen(name: str, values: pd.Series, rows: int) -> str:
    commonest = values.astype("str").value_counts().index
    examples = ", ".join(f"{value!r:.40}" for value in commonest[:3])
    examples += ", ..." * (len(commonest) > 3)
    return f"{name!r} has an unseen category in {len(values):,} of {rows:,} rows: {examples}"
