"""Take a plan through its stages in a run folder, whether new or resumed."""

import contextlib
import shlex
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cluster.layout import BEGUN
from harness.commands.progress import progress_display
from harness.definition.plan import Plan
from harness.errors import Interrupted, RunFailed
from harness.execution.driver.shipping import Shipping
from harness.execution.runtime.session import hire_crew
from harness.execution.runtime.staffing import Staffing
from harness.protocol.budget import Budget
from harness.protocol.extras import record_extras
from harness.protocol.stages import Stages
from harness.reporting.run_report import write_report
from harness.results.findings import TEST_WARNING
from harness.results.folder import LOGS, TableRefresher, write_extras, write_views
from harness.results.journal import Journal
from harness.results.records import Status
from harness.results.run import Run, Snapshot
from harness.results.summary import failure_lines


def conduct(
    plan: Plan,
    staffing: Staffing,
    journal: Journal,
    folder: Path,
    budget: Budget,
    report: bool = True,
) -> Run:
    run, resume = Run(folder), f"harness resume {shlex.quote(str(folder))}"
    try:
        with _views_kept_up(run):
            _train(plan, staffing, journal, run, budget)
        write_views(finished := Snapshot.of(run))
        record_extras(plan, journal, run)
        write_extras(run)
        if report:
            write_report(finished)
    except (OSError, sqlite3.OperationalError) as error:
        raise RunFailed(f"cannot write to {folder} ({error}). Make room, then: {resume}") from error
    except KeyboardInterrupt as stop:
        number = getattr(stop, "signal_number", None)
        raise Interrupted(f"interrupted. To go on: {resume}", number, run) from None
    return run


def _train(plan: Plan, staffing: Staffing, journal: Journal, run: Run, budget: Budget) -> None:
    tables, shipping = TableRefresher(run), Shipping(plan, run.path / LOGS)
    with (
        progress_display(plan, _heading(run.info, run.path), plan.options.quiet) as show,
        hire_crew(staffing, shipping, journal, [show, tables.refresh_if_due]) as crew,
    ):
        stages = Stages(plan, journal, crew, budget)
        stages.search()
        _require_a_completed_trial(run)
        if plan.has_final_stage:
            stages.final()


@contextlib.contextmanager
def _views_kept_up(run: Run) -> Iterator[None]:
    """The folder is readable from the start, and holds what there is if the block fails."""
    try:
        write_views(run)
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            write_views(run)
        raise


def _heading(facts: dict[str, Any], folder: Path) -> str:
    options = facts["options"]
    heading = (
        f"{facts['task']}: {options['search']} search, scheduler {options['scheduler']}, "
        f"workers {options['workers']}{BEGUN}{folder}"
    )
    warnings = [TEST_WARNING] * facts["selected_on_test"]
    if options["trials"] < (facts.get("request", {}).get("trials") or 0):
        warnings.append(f"The space runs out after trial {options['trials'] - 1}.")
    return "\n".join([*facts.get("decisions", []), heading, *warnings])


def _require_a_completed_trial(run: Run) -> None:
    if not run.count(Status.COMPLETED):
        lines = ["no trial completed.", *failure_lines(run.leaderboard)]
        if logs := run.failure_logs():
            lines += [f"Trial {min(logs)}:", logs[min(logs)]]
        raise RunFailed("\n".join(lines))
