"""Trials that cost nothing, with Optuna's random sampler and its journal file."""

import json
import sys
import time
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage


def main(results: Path, trials: int) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = JournalStorage(JournalFileBackend(str(results.with_name("journal.log"))))
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0))
    started = time.monotonic()
    study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, n_trials=trials)
    seconds = time.monotonic() - started
    results.write_text(json.dumps({"trials": len(study.trials), "search_seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
