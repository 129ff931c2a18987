"""One grid of random forests, searched by the class that the command line names."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV

import harness

GRID = {
    "max_depth": [8, 16, None],
    "max_features": [0.2, 0.5, 1.0],
    "min_samples_leaf": [1, 4, 16],
}


def main(results: Path, searcher: str, rows: int) -> None:
    kind: Any = GridSearchCV
    if searcher != "scikit-learn":
        kind = partial(harness.SearchCV, scheduler=searcher)
    search = kind(RandomForestRegressor(random_state=0), GRID, n_jobs=2)
    search.fit(*make_friedman1(rows, 20, noise=1, random_state=0))
    results.write_text(json.dumps({"best": search.best_score_}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
