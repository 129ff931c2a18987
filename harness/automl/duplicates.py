"""Find duplicate rows, which would leak across a split, and tell them from chance repeats."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.table_reader.columns import as_labels

# Among rows that are mostly distinct, equal ones are duplicates.
MOSTLY_DISTINCT = 0.7
# With fewer distinct rows than this, groups of equal ones could not fill the folds.
FEWEST_GROUPS = 10
# If shuffling each column makes this many times more distinct rows, the repeats are no accident.
EXCESS = 1.1
# With more rows than this for each value, a column is a category and not an identifier.
ROWS_PER_ID = 5


def row_codes(x: pd.DataFrame, kinds: Mapping[str, str]) -> np.ndarray:
    """Number the rows from 0, giving equal numbers to rows with equal features."""
    return _combined([_column_codes(x[name], kind) for name, kind in kinds.items()])


def group_duplicates(x: pd.DataFrame, y: np.ndarray, kinds: Mapping[str, str]) -> np.ndarray | None:
    """Give each row a group number that it shares with its duplicates. None if there are none.

    Where few rows are possible, as with two columns of categories, equal rows are separate
    observations. Keeping them together would test a model only on rows that it never saw.
    """
    columns = [_column_codes(x[name], kind) for name, kind in kinds.items()]
    rows = _combined(columns)
    distinct = rows.max() + 1
    if distinct == len(rows):
        return None
    if distinct > MOSTLY_DISTINCT * len(rows):
        return rows
    generator, targets = np.random.default_rng(0), pd.factorize(y)[0]
    if distinct >= FEWEST_GROUPS and _share_targets(rows, targets, generator):
        shuffled = _combined([generator.permutation(codes) for codes in columns])
        has_room = shuffled.max() + 1 > EXCESS * distinct or _has_fractions(x, kinds, distinct)
        if has_room and not _are_related_categories(columns, list(kinds.values()), rows):
            return rows
    return _duplicates_by_target(rows, targets)


def _are_related_categories(columns: list[np.ndarray], kinds: list[str], rows: np.ndarray) -> bool:
    """Whether rows repeat because the columns depend on each other, as town and region do."""
    counts, levels = np.bincount(rows), [codes.max() + 1 for codes in columns]
    are_categories = all(k == "category" or n <= 2 for k, n in zip(kinds, levels, strict=True))
    is_stacked = math.gcd(*counts.tolist()) > 1 and max(levels) < len(counts)
    return are_categories and counts.mean() > ROWS_PER_ID and not is_stacked


def _duplicates_by_target(rows: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
    """Group duplicates by features and target, for a table whose features repeat by chance."""
    records = _combined([rows, targets])
    counts = np.bincount(records)
    if len(counts) < FEWEST_GROUPS or len(counts) == len(records):
        return None
    if targets.max() + 1 > MOSTLY_DISTINCT * len(counts) > rows.max() + 1:
        return records  # the target is a measurement, which does not repeat by chance
    # If every record occurs a multiple of k times, the table was stacked k times.
    if (times := math.gcd(*counts.tolist())) == 1:
        return None
    place = pd.Series(records).groupby(records).cumcount().to_numpy()
    # A design that repeats every row equally often, with no noise, looks the same but is natural.
    is_design = counts.min() == counts.max() and len(counts) == rows.max() + 1
    return None if is_design else _combined([records, place // times])


def _share_targets(rows: np.ndarray, targets: np.ndarray, generator: np.random.Generator) -> bool:
    """Whether equal rows have the same target far more often than chance would give."""
    is_repeated = np.bincount(rows) > 1

    def agreement(values: np.ndarray) -> float:
        return float((pd.Series(values).groupby(rows).nunique()[is_repeated] == 1).mean())

    return agreement(targets) > (1 + agreement(generator.permutation(targets))) / 2


def _has_fractions(x: pd.DataFrame, kinds: Mapping[str, str], distinct: int) -> bool:
    """Whether one column of non-integer numbers tells most distinct rows apart."""
    columns = (x[name].dropna() for name, kind in kinds.items() if kind == "number")
    return any((c % 1 != 0).any() and c.nunique() > MOSTLY_DISTINCT * distinct for c in columns)


def _column_codes(column: pd.Series, kind: str) -> np.ndarray:
    values = column if kind in ("number", "date") else as_labels(column)
    return pd.factorize(values, use_na_sentinel=False)[0].astype("int32")


def _combined(columns: list[np.ndarray]) -> np.ndarray:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
    return pd.factorize(hashes)[0]
