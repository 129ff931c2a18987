"""`predict`: a saved winner on a new table."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.columns import name_key
from harness.data.reading import TableSource, read_table
from harness.definition.options import StrPath
from harness.errors import InputError
from harness.results.folder import replace_file
from harness.results.run import RunReference
from harness.results.saved_model import load_model
from harness.results.text import to_csv


def predict(
    run: RunReference,
    data: TableSource | np.ndarray,
    *,
    out: StrPath | None = None,
    trust: Collection[str] = (),
    **reading: Any,
) -> pd.DataFrame:
    """A row of predictions for each row of `data`. `reading` holds options of `read_table`."""
    path = None if out is None else Path(out).expanduser()
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    if path and path.exists() and isinstance(data, str | os.PathLike) and path.samefile(data):
        raise InputError(f"{path} is the input; choose another --out")
    model = load_model(run, trust=trust)
    wanted = set(map(name_key, model.card["features"] or []))
    rows = data
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        rows = read_table(data, keep=lambda name: not wanted or name_key(name) in wanted, **reading)
    table = model.predict_table(rows)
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
