"""Nearest-neighbour regression for every k from one query."""

from typing import Any

import numpy as np
import scipy.sparse

# Columns fuller than this go through BLAS, and the others through a sparse product.
DENSE_SHARE = 0.02
BLOCK_CELLS = 2**21


def neighbor_means(x_train: Any, y_train: Any, x_query: Any, most: int) -> np.ndarray:
    """Predict for every k up to `most`. Column k - 1 is what `KNeighborsRegressor(k)` gives."""
    train, query = scipy.sparse.csr_array(x_train, dtype=float), scipy.sparse.csr_array(x_query)
    targets = np.asarray(y_train, dtype=float)
    if most > len(targets):
        raise ValueError(f"{most} neighbours were asked for, among {len(targets)} rows")
    dense = train.count_nonzero(axis=0) > DENSE_SHARE * len(targets)
    # |t|²/2 - q·t orders the training rows t as their distance from q does.
    train_dense = np.c_[-train[:, dense].toarray(), (train * train).sum(axis=1) / 2].T
    query_dense = np.c_[query[:, dense].toarray(), np.ones(query.shape[0])]
    train_sparse, query_sparse = train[:, ~dense].T.tocsr(), query[:, ~dense]

    nearest, block = [], max(1, BLOCK_CELLS // len(targets))
    for start in range(0, query.shape[0], block):
        distances = query_dense[start : start + block] @ train_dense
        shared = (query_sparse[start : start + block] @ train_sparse).tocoo()
        distances[shared.row, shared.col] -= shared.data
        found = np.argpartition(distances, most - 1, axis=1)[:, :most]
        order = np.take_along_axis(distances, found, axis=1).argsort(axis=1, kind="stable")
        nearest.append(np.take_along_axis(found, order, axis=1))
    return targets[np.concatenate(nearest)].cumsum(axis=1) / np.arange(1, most + 1)
