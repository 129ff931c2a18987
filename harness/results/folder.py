"""Making a run folder, and writing its views of the journal."""

import itertools
import json
import re
import time
from pathlib import Path

from harness.errors import InputError
from harness.results.journal import JOURNAL
from harness.results.run import Run
from harness.results.text import to_csv

LOGS = "logs"


def create_folder(out: Path | None, task_name: str) -> Path:
    """Claim `out`, which must be new or empty, or else results/<task>/<timestamp>."""
    try:
        folder = _new_folder(task_name) if out is None else out
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        (folder / JOURNAL).touch(exist_ok=False)
        (folder / LOGS).mkdir()
    except FileExistsError:
        raise InputError(f"{out} already exists and is not empty; choose another --out") from None
    except OSError as error:
        raise InputError(f"cannot create {error.filename}: {error.strerror}") from None
    return folder


def write_info(run: Run) -> None:
    _replace(run.path / "run.json", json.dumps(run.info, indent=2).encode() + b"\n")


def write_views(run: Run) -> None:
    write_info(run)
    board = run.leaderboard
    _replace(run.path / "leaderboard.parquet", board.to_parquet(index=False))
    _replace(run.path / "leaderboard.csv", to_csv(board).encode())
    _replace(run.path / "history.parquet", run.history.to_parquet(index=False))
    for trial_id, log in run.failure_logs().items():
        (run.path / LOGS / f"trial-{trial_id}.log").write_text(log, encoding="utf-8")


def _new_folder(task_name: str) -> Path:
    parent = Path("results", re.sub(r"[^\w-]+", "-", task_name)[:60].strip("-") or "task")
    parent.mkdir(parents=True, exist_ok=True)
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = parent / (stamp if number == 1 else f"{stamp}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _replace(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
