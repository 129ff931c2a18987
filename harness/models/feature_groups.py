"""Separate two-valued features from the rest, since a network can evaluate them much faster.

A feature's branch g sees one number. If that is always `low` or `high`, then g(x) = g(low) + bit *
(g(high) - g(low)), so the branch and its weights in the next layer collapse to one column of an
ordinary matrix product. This is exact, and the weights stay those of the full network.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FeatureGroups:
    """The column positions of the "dense" and the "binary" features. An empty group is left out.

    `low` and `high` hold the two values of each binary feature.
    """

    positions: dict[str, np.ndarray]
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def find(cls, *tables: np.ndarray, use_binary: bool = True) -> "FeatureGroups":
        """Group the features. One is binary if it has at most two values in all the tables.

        Without `use_binary`, every feature counts as dense.
        """
        low = np.min([table.min(axis=0) for table in tables], axis=0)
        high = np.max([table.max(axis=0) for table in tables], axis=0)
        if not np.isfinite([low, high]).all():
            raise ValueError("the features hold NaN or infinity; fill them in with preprocess=")
        two_valued = [((table == low) | (table == high)).all(axis=0) for table in tables]
        binary = np.all(two_valued, axis=0) & use_binary
        groups = {"dense": np.flatnonzero(~binary), "binary": np.flatnonzero(binary)}
        positions = {name: at for name, at in groups.items() if len(at)}
        return cls(positions, low[binary], high[binary])

    def encode(self, table: np.ndarray) -> dict[str, np.ndarray]:
        """The table's columns by group, with binary features as 0 or 1."""
        columns = {name: table.take(at, axis=1) for name, at in self.positions.items()}
        if "binary" in columns:
            columns["binary"] = (columns["binary"] != self.low).view("uint8")
        return columns
