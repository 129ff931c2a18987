"""Shows a run's progress on stderr: trials by status, the best so far, and the time left."""

import contextlib
import sys
import time
from collections.abc import Iterator
from datetime import timedelta

from rich.console import Console

from harness.definition.plan import Plan
from harness.execution.driver.active_run import Callback
from harness.execution.driver.progress import Progress
from harness.results.digits import format_number
from harness.terminal import printable
from harness.trials.records import CONFIRM, PROBE, REFIT, SEARCH, Status

REDRAW_SECONDS = 0.2
LOG_LINE_SECONDS = 10.0
UNITS = {
    SEARCH.stage: "trials",
    CONFIRM: "reruns on fresh seeds",
    PROBE: "checks for early stopping",
    REFIT: "refits",
}


@contextlib.contextmanager
def progress_display(plan: Plan, heading: str, quiet: bool) -> Iterator[Callback]:
    """Print the heading, and yield the callback that updates the progress line."""
    if quiet:
        yield lambda progress, results: None
        return
    print(printable(heading), file=sys.stderr, flush=True)
    display = _Display(Progress(SEARCH.stage, plan.trials, plan.task.mode), plan.task.metric)
    try:
        yield display.update
    finally:
        display.draw(keep=True)


class _Display:
    """Redraws one line in a terminal or a notebook. In a log file, it adds a line now and then."""

    def __init__(self, first: Progress, metric: str) -> None:
        self._console, self._metric = Console(stderr=True), metric
        self._redraws = self._console.is_interactive or self._console.is_jupyter
        self._stage, self._line = first.stage, describe_progress(first, metric)
        self._drawn, self._drawn_at = "", time.monotonic()

    def update(self, progress: Progress, results: object) -> None:
        """Take the latest progress. This is called after a commit, so all of it is on disk."""
        if progress.stage != self._stage:
            self.draw(keep=True)
        self._stage, self._line = progress.stage, describe_progress(progress, self._metric)
        pause = REDRAW_SECONDS if self._redraws else LOG_LINE_SECONDS
        if time.monotonic() - self._drawn_at >= pause and self._line != self._drawn:
            self.draw(keep=not self._redraws)

    def draw(self, keep: bool) -> None:
        """Print the line. With `keep`, end it so that the next one does not overwrite it."""
        text = printable(self._line)
        if self._redraws:
            text = text.ljust(len(self._drawn))
            # A line that wraps cannot be drawn over.
            text = "\r" + (text if keep else text[: self._console.width - 1])
        print(text, end="\n" * keep, file=sys.stderr, flush=True)
        self._drawn, self._drawn_at = self._line, time.monotonic()


def describe_progress(progress: Progress, metric: str) -> str:
    """Return the progress line."""
    counts = [f"{progress.ended[status]} {status}" for status in Status if progress.ended[status]]
    if progress.running:
        counts.append(f"{progress.running} running")
    done = f"{progress.ended.total()}/{progress.total} {UNITS[progress.stage]}"
    parts = [f"{done}: {', '.join(counts) or 'starting'}"]
    if progress.best and progress.stage == SEARCH.stage:
        score = format_number(progress.best.score)
        parts.append(f"best {metric} {score} (trial {progress.best.trial_id})")
    if not progress.remaining:
        parts.append(f"took {progress.seconds:.1f} s")
    elif progress.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return " | ".join(parts)
