"""KerasTuner's RandomSearch of 50 trials, on the split that harness makes for the same seed."""

import json
import sys
from pathlib import Path

import keras_tuner

from benchmarks.keras_model import EPOCHS, build_model, load
from harness import Dataset, Holdout
from harness.splitting.splits import make_splits


def main(results: Path, seed: int) -> None:
    [split] = make_splits(Dataset(*load()), Holdout(), seed)
    tuner = keras_tuner.RandomSearch(build_model, "val_loss", 50, seed, directory=results.parent)
    validation = split.x_val, split.y_val
    tuner.search(split.x_train, split.y_train, epochs=EPOCHS, validation_data=validation, verbose=0)
    results.write_text(json.dumps({"best": tuner.oracle.get_best_trials()[0].score}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
