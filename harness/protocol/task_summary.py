"""Keep what a task's `summarize` returns: lines, tables and charts."""

import pandas as pd

from harness.definition.plan import Plan
from harness.definition.task_loading import blame_user_code
from harness.errors import InputError
from harness.protocol.budget import Budget, OutOfTime
from harness.results.charts import Chart
from harness.results.folder import safe_name
from harness.results.journal import TABLE_FOLDER, Journal
from harness.results.run import Run

CUT = "cut by the time budget. Resuming the run adds them."
# Under a time budget: the most that is kept for `summarize`, and how far it may overrun.
KEPT_SECONDS, KEPT_SHARE, OVERRUN_SECONDS = 5, 0.1, 1.5
RESERVED = ("leaderboard", "final")


def keep_time_for_summary(plan: Plan, budget: Budget) -> None:
    if plan.task.summarize and budget.seconds:
        budget.kept_seconds = min(KEPT_SECONDS, KEPT_SHARE * budget.seconds)


def record_task_summary(plan: Plan, journal: Journal, run: Run, budget: Budget) -> None:
    """Call the task's `summarize`. If the budget cuts it, the verdict says so instead."""
    try:
        with budget.enforced("in summarize", budget.kept_seconds + OVERRUN_SECONDS):
            _record(plan, journal, run)
    except OutOfTime:
        journal.db.rollback()
        journal.delete_files(TABLE_FOLDER)
        journal.describe(summary={"The task's own tables and charts": CUT}, charts={})
        journal.commit()


def _record(plan: Plan, journal: Journal, run: Run) -> None:
    task, lines, charts, tables = plan.task, {}, {}, {}
    if task.summarize is None:
        return
    with blame_user_code(f"summarize of {task.name}", task.source_file):
        for name, value in task.summarize(run, *filter(None, [plan.dataset])).items():
            if isinstance(value, Chart):
                charts[name] = {key: each for key, each in vars(value).items() if key != "table"}
                value = value.table
            if not isinstance(value, pd.DataFrame):
                lines[name] = value
            elif safe_name(name).lower() in RESERVED:
                raise InputError(f"a table cannot be named {name!r}")
            else:
                tables[name] = value.to_parquet(index=False)
    journal.delete_files(TABLE_FOLDER)
    for name, content in tables.items():
        journal.add_file(TABLE_FOLDER + name, content)
    journal.describe(summary=lines, charts=charts)
    journal.commit()
