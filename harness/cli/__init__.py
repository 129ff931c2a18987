"""The command line. Each command imports what it needs, so that the light ones answer at once."""

import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from harness.cli import cluster, reading, running
from harness.errors import InputError, Interrupted, RunFailed
from harness.process import collect_garbage_rarely
from harness.protocol.budget import count_budgets_from_now
from harness.terminal import printable


class ExitCodes(TyperGroup):
    """Turns our errors into a message and an exit code, with no traceback."""

    def invoke(self, context: Any) -> Any:
        try:
            return super().invoke(context)
        except (InputError, RunFailed, Interrupted) as error:
            if run := getattr(error, "run", None):
                print(run)
            message = str(error) if isinstance(error, Interrupted) else f"error: {error}"
            code = error.exit_code
        print(printable(message.rstrip()), file=sys.stderr)
        sys.exit(code)


app = typer.Typer(
    cls=ExitCodes,
    help="Hyperparameter search and benchmarking on Ray Tune.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(running.app)
app.add_typer(reading.app)
app.add_typer(cluster.app)


def main() -> None:
    count_budgets_from_now()
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="harness")
