"""A worker's log file."""

import os
import sys
from pathlib import Path

MAX_EXCERPT_BYTES = 20_000


class WorkerLog:
    def __init__(self, folder: Path, worker: str) -> None:
        self.path = folder / f"worker-{worker}.log"

    def capture(self) -> None:
        """Send this process's output to the file, native libraries' included."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            for descriptor in (1, 2):
                os.dup2(file.fileno(), descriptor)

    def append(self, text: str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text)

    def mark(self) -> int:
        sys.stdout.flush()
        sys.stderr.flush()
        return self.path.stat().st_size if self.path.exists() else 0

    def since(self, mark: int, most: int = MAX_EXCERPT_BYTES) -> str:
        """The end of what was written after `mark`."""
        end = self.mark()
        if end <= mark:
            return ""
        with self.path.open("rb") as file:
            file.seek(max(mark, end - most))
            return file.read().decode(errors="replace")
