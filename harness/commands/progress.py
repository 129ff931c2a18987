"""The one progress display, on stderr: trials by status, the best so far, and the time left."""

import contextlib
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.definition.plan import Plan
from harness.execution.driver.tally import Tally
from harness.results.records import CONFIRM, REFIT, SEARCH, Status
from harness.terminal import printable

REDRAW_SECONDS = 0.2
LOG_LINE_SECONDS = 10.0
UNITS = {SEARCH.stage: "trials", CONFIRM: "reruns on fresh seeds", REFIT: "refits"}


@contextlib.contextmanager
def progress_display(plan: Plan, heading: str, quiet: bool) -> Iterator[Callable[[Tally], None]]:
    """Redraws in a terminal or a notebook. In a log file, it adds a line now and then."""
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)
    console.print(printable(heading), soft_wrap=True)
    redraws = console.is_interactive or console.is_jupyter
    stage, shown_at = SEARCH.stage, time.monotonic()

    def describe(tally: Tally) -> Text:
        return Text(printable(describe_progress(tally, plan.task.metric)))

    # Taken at each commit, since a tally also counts what is not yet on disk.
    line = describe(Tally(stage, plan.trials, plan.task.mode))
    live = Live(
        line, console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
    )

    def draw() -> None:
        if redraws:
            live.update(line, refresh=True)
        else:
            console.print(line, soft_wrap=True)

    def show(tally: Tally) -> None:
        nonlocal line, stage, shown_at
        if tally.stage != stage:
            console.print(line, soft_wrap=True)
        line, stage = describe(tally), tally.stage
        if time.monotonic() - shown_at >= (REDRAW_SECONDS if redraws else LOG_LINE_SECONDS):
            shown_at = time.monotonic()
            draw()

    with live if redraws else contextlib.nullcontext():
        try:
            yield show
        finally:
            draw()


def describe_progress(tally: Tally, metric: str) -> str:
    counts = [f"{tally.ended[status]} {status}" for status in Status if tally.ended[status]]
    if tally.running:
        counts.append(f"{tally.running} running")
    done = f"{tally.ended.total()}/{tally.total} {UNITS[tally.stage]}"
    parts = [f"{done}: {', '.join(counts) or 'starting'}"]
    if tally.best and tally.stage == SEARCH.stage:
        parts.append(f"best {metric} {tally.best.score:.6g} (trial {tally.best.trial_id})")
    if not tally.remaining:
        parts.append(f"took {tally.seconds:.1f} s")
    elif tally.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(tally.seconds_left))} left")
    return " | ".join(parts)
