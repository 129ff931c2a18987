"""Creates a run folder, and writes its views: the files that are derived from the journal."""

import itertools
import json
import re
import shutil
import time
from pathlib import Path

import pandas as pd

from harness.errors import InputError
from harness.results.journal import JOURNAL, MODEL_FOLDER, reading
from harness.results.publishing import CARD, shown_model_files
from harness.results.run import Run
from harness.results.text import to_csv

LOGS = "logs"
REFRESH_SECONDS, REFRESH_SHARE = 5.0, 0.02


def create_folder(out: Path | None, task_name: str) -> Path:
    """Create a run folder at `out`, which must be new or empty, or in results/<task>/."""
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


def write_info_and_task_tables(run: Run) -> None:
    """Write run.json, and the tables from the task's `summarize`."""
    replace_file(run.path / "run.json", json.dumps(run.info, indent=2).encode() + b"\n")
    for name, table in run.tables.items():
        replace_file(run.path / f"{safe_name(name)}.csv", to_csv(table).encode())


def write_views(run: Run) -> None:
    """Write every file that is derived from the journal, except the report."""
    write_search_tables(run)
    write_final_and_model(run)
    (run.path / LOGS).mkdir(exist_ok=True)
    for trial_id, log in run.failure_logs().items():
        (run.path / LOGS / f"trial-{trial_id}.log").write_text(log, encoding="utf-8")
    write_info_and_task_tables(run)


def write_final_and_model(run: Run) -> None:
    """Write the finalists' table and the model folder, if the run has them."""
    if (final := run.final) is not None:
        write_table(run.path / "final", final)
    with reading(run.path) as db:
        files = {safe_name(Path(name).name): data for name, data in shown_model_files(db).items()}
    folder = run.path / MODEL_FOLDER
    if CARD in files and not all(_holds(folder / name, data) for name, data in files.items()):
        _replace_folder(folder, files)


def _replace_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Replace a folder's files, keeping the old ones until the new ones are all written."""
    new, old = (folder.with_name(f".{folder.name}.{state}") for state in ("partial", "old"))
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    new.mkdir()
    for name, content in files.items():
        (new / name).write_bytes(content)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


class TableRefresher:
    """Rewrites the leaderboard and history during a run, using at most 2% of its time."""

    def __init__(self, run: Run) -> None:
        self._run, self._due = run, time.monotonic() + REFRESH_SECONDS

    def refresh_if_due(self, *_: object) -> None:
        if (started := time.monotonic()) >= self._due:
            write_search_tables(self._run)
            now = time.monotonic()
            self._due = now + max(REFRESH_SECONDS, (now - started) / REFRESH_SHARE)


def write_search_tables(run: Run) -> None:
    write_table(run.path / "leaderboard", run.leaderboard)
    replace_file(run.path / "history.parquet", run.history.to_parquet(index=False))


def write_table(stem: Path, table: pd.DataFrame) -> None:
    """Write a table to <stem>.parquet and <stem>.csv."""
    replace_file(stem.with_name(f"{stem.name}.parquet"), table.to_parquet(index=False))
    replace_file(stem.with_name(f"{stem.name}.csv"), to_csv(table).encode())


def safe_name(name: str) -> str:
    """Turn any text into a safe file name."""
    return re.sub(r"[^\w.-]+", "-", name)[:60].strip("-.") or "unnamed"


def _new_folder(task_name: str) -> Path:
    parent = Path("results", safe_name(task_name))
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


def replace_file(path: Path, content: bytes) -> None:
    """Write a file atomically: a reader sees the old content or the new, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
