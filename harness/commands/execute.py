"""Runs a plan's stages and writes its run folder. New and resumed runs both come through here."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.commands.progress import progress_display
from harness.commands.request import resume_command
from harness.definition.plan import Plan
from harness.errors import Interrupted, RunFailed
from harness.events import on_run_started
from harness.execution.driver.active_run import ActiveRun
from harness.execution.runtime.resources import WorkerCount, WorkerPlan
from harness.execution.session import driver_for
from harness.protocol.budget import Budget, OutOfTime
from harness.protocol.search_stage import SearchStage
from harness.protocol.task_summary import keep_time_for_summary, record_task_summary
from harness.reporting.run_report import write_report
from harness.results.final import ranked_finalists, reruns_table
from harness.results.folder import (
    LOGS,
    TableRefresher,
    write_final_and_model,
    write_info_and_task_tables,
    write_views,
)
from harness.results.journal import Journal
from harness.results.publishing import EARLIER, holds_model
from harness.results.run import Run, Snapshot
from harness.results.summary import failure_lines
from harness.results.verdict import TEST_WARNING
from harness.trials.records import BUDGET_CUT, REFIT, Status


def execute(
    plan: Plan,
    worker_plan: WorkerPlan,
    journal: Journal,
    folder: Path,
    budget: Budget,
    report: bool = True,
) -> Run:
    """Run the search and the final stage, then write the tables, the task's summary and the report.

    Work that the journal already holds is not repeated.

    Raises:
        RunFailed: No trial completed, the folder cannot be written, or the model is missing.
        Interrupted: A signal stopped the run.
    """
    run = Run(folder)
    keep_time_for_summary(plan, budget)
    resume = resume_command(run)
    resume_hint = f" To resume: {resume}" if resume else ""
    try:
        with _folder_kept_current(run):
            on_run_started.get()()
            _run_stages(plan, worker_plan, journal, run, budget)
        write_views(finished := Snapshot.of(run))
        try:
            record_task_summary(plan, journal, run, budget)
        finally:
            write_info_and_task_tables(run)
            if report:
                write_report(finished)
    except (OSError, sqlite3.OperationalError) as error:
        then = f", then: {resume}" if resume else "."
        raise RunFailed(f"cannot write to {folder} ({error}). Make room{then}") from error
    except KeyboardInterrupt as stop:
        number = getattr(stop, "signal_number", None)
        raise Interrupted(f"interrupted.{resume_hint}", number, run) from None
    except OutOfTime as error:
        raise RunFailed(f"{error}.{resume_hint}", run) from None
    if plan.saves_model:
        _require_a_model(journal, run, resume_hint)
    return run


def _run_stages(
    plan: Plan, worker_plan: WorkerPlan, journal: Journal, run: Run, budget: Budget
) -> None:
    """Run the stages that have not ended yet, showing their progress."""
    heading, logs = _heading(run.info, run.path), (run.path / LOGS).resolve()
    with progress_display(plan, heading, plan.options.quiet) as show:
        callbacks = [show, TableRefresher(run).refresh_if_due]
        active = ActiveRun(
            plan, worker_plan, journal, logs, callbacks, WorkerCount.of(worker_plan.now())
        )
        with driver_for(active) as driver:
            if "final" not in run.info:
                SearchStage(active, budget).run(driver)
            _require_a_completed_trial(run, budget)
            if plan.has_final_stage and not run.info.get("final", {}).get("ended"):
                # Imported here so that a task without data never imports scikit-learn.
                from harness.protocol.final_stage import FinalStage

                FinalStage(active, driver, budget).run()
                write_final_and_model(run)


@contextlib.contextmanager
def _folder_kept_current(run: Run) -> Iterator[None]:
    """Write the run folder's files before the block, and again if the block fails."""

    def write_all() -> None:
        write_views(snapshot := Snapshot.of(run))
        # A resumed run's old report would show results that are out of date.
        if (run.path / "report.html").exists():
            write_report(snapshot)

    try:
        write_all()
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            write_all()
        raise


def _heading(facts: dict[str, Any], folder: Path) -> str:
    """Return the lines that are printed above the progress display."""
    options = facts["options"]
    heading = (
        f"{facts['task']}: {options['search']} search, scheduler {options['scheduler']}, "
        f"workers {options['workers']}, writing to {folder}"
    )
    warnings = [TEST_WARNING] * facts["selected_on_test"]
    if options["trials"] < (facts.get("request", {}).get("trials") or 0):
        warnings.append(f"The space has no more configs after trial {options['trials'] - 1}.")
    return "\n".join([*facts.get("decisions", []), heading, *warnings])


def _require_a_model(journal: Journal, run: Run, resume_hint: str) -> None:
    """Raise if the winner was not refitted. A model that cannot be serialized is no error."""
    db = journal.db
    if holds_model(db) or "model_not_saved" in run.info:
        return
    winner = ranked_finalists(db).iloc[0]
    refit = reruns_table(db, REFIT).query("seed == 0")
    errors = [winner["error"], *refit.loc[refit["trial_id"] == winner["trial_id"], "error"]]
    if causes := [error for error in errors if isinstance(error, str) and error != BUDGET_CUT]:
        raise RunFailed(
            f"no model was saved, because trial {winner['trial_id']} failed: {causes[0]}", run
        )
    if not holds_model(db, EARLIER):
        raise RunFailed(f"no model yet: the time budget cut the winner's refit.{resume_hint}", run)


def _require_a_completed_trial(run: Run, budget: Budget) -> None:
    if not run.count(Status.COMPLETED):
        if budget.seconds_left() <= 0 and not run.count(Status.FAILED, Status.DIVERGED):
            raise OutOfTime("no trial completed within the time budget")
        lines = ["no trial completed.", *failure_lines(run.leaderboard)]
        if logs := run.failure_logs():
            lines += [f"Trial {min(logs)}:", logs[min(logs)]]
        raise RunFailed("\n".join(lines))
