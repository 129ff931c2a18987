"""The commands for a run whose driver is on a cluster."""

from typing import Annotated, Any

from typer import Argument, Typer

import harness
from harness.cli.options import TaskName, with_options
from harness.definition.command_options import (
    FetchOptions,
    FollowOptions,
    JobResumeOptions,
    SubmitOptions,
)

app = Typer()
jobs = Typer(help="List, follow, stop, fetch and resume submitted runs.", no_args_is_help=True)
app.add_typer(jobs, name="jobs")

Cluster = Annotated[
    str, Argument(metavar="CLUSTER", help="A `ray up` file, or a dashboard's http:// address.")
]
RunId = Annotated[str, Argument(metavar="ID", help="As `submit` and `jobs list` print it.")]


@app.command()
@with_options(SubmitOptions)
def submit(cluster: Cluster, task: TaskName, **options: Any) -> None:
    """Run a task on a cluster, and bring the run folder back."""
    print(harness.submit(cluster, task, **options))


@jobs.command("list")
def list_runs(cluster: Cluster) -> None:
    """List the runs on a cluster."""
    from harness.results.text import to_terminal

    table = harness.jobs.list(cluster)
    print(to_terminal(table, widest=None) if len(table) else "No run has been submitted.\n", end="")


@jobs.command()
@with_options(FollowOptions)
def follow(cluster: Cluster, run_id: RunId, **options: Any) -> None:
    """Show a run's progress until it ends, and fetch it. The exit code is the run's."""
    print(harness.jobs.follow(cluster, run_id, **options))


@jobs.command()
def stop(cluster: Cluster, run_id: RunId) -> None:
    """Interrupt a run. It keeps its results, and can be resumed."""
    print(f"{run_id}: {harness.jobs.stop(cluster, run_id)}")


@jobs.command()
@with_options(FetchOptions)
def fetch(cluster: Cluster, run_id: RunId, **options: Any) -> None:
    """Copy a run's folder as it is now, also while the run is going."""
    print(harness.jobs.fetch(cluster, run_id, **options))


@jobs.command()
@with_options(JobResumeOptions)
def resume(cluster: Cluster, run_id: RunId, **options: Any) -> None:
    """Finish a run on its cluster, or raise its total with --trials."""
    print(harness.jobs.resume(cluster, run_id, **options))
