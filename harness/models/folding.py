"""Features sorted into those that a branch must see row by row, and those that fold.

A branch g sees one number. If that is always `low` or `high`, then g(x) = g(low) + bit * (g(high)
- g(low)), so the branch and its weights in the next layer collapse to one column of an ordinary
matrix product. This is exact, and the weights stay those of the full network.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Folding:
    """`groups` maps "dense" and "folded" to feature positions, and omits an empty one."""

    groups: dict[str, np.ndarray]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def find(cls, *tables: np.ndarray, fold: bool = True) -> "Folding":
        """Fold each feature that takes at most two values in all the tables together."""
        low = np.min([table.min(axis=0) for table in tables], axis=0)
        high = np.max([table.max(axis=0) for table in tables], axis=0)
        if not np.isfinite([low, high]).all():
            raise ValueError("the features hold NaN or infinity; fill them in with preprocess=")
        folds = np.all([((table == low) | (table == high)).all(axis=0) for table in tables], axis=0)
        folds &= fold
        groups = {"dense": np.flatnonzero(~folds), "folded": np.flatnonzero(folds)}
        return cls({name: at for name, at in groups.items() if len(at)}, low[folds], high[folds])

    def encode(self, table: np.ndarray) -> dict[str, np.ndarray]:
        columns = {name: table.take(positions, axis=1) for name, positions in self.groups.items()}
        if "folded" in columns:
            columns["folded"] = (columns["folded"] != self.low).view("uint8")
        return columns
