"""A private Ray for one machine, which listens on loopback only and contacts nothing."""

import contextlib
import secrets
import tempfile
from collections.abc import Iterator
from functools import partial

import ray
from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from harness.errors import InputError
from harness.execution.runtime.environment import environment, replaced

# Ray's sockets go about 65 characters below its folder, and a socket's path may have 107.
MAX_TEMP_PATH = 20


def available_cpus(asked: int | None) -> int:
    present = int(ray.cluster_resources()["CPU"] if ray.is_initialized() else utils.get_num_cpus())
    if asked is not None and asked > present:
        raise InputError(f"{asked} CPUs were asked for, but there are only {present}")
    return asked or present


@contextlib.contextmanager
def local_ray(cpus: int | None = None) -> Iterator[None]:
    """Run Ray for the length of the block. If this process is on a Ray already, use that."""
    if ray.is_initialized():
        yield
        return
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= MAX_TEMP_PATH else "/tmp"
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True)
        )
        stack.enter_context(environment(variables))
        # Its native handler would answer SIGTERM with a stack trace, and abort 3 s later.
        stack.enter_context(replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True))
        # Ray read these two from the environment when it was imported.
        stack.enter_context(replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        _forget_token()
        stack.callback(_forget_token)
        stack.callback(ray.shutdown)
        with (
            # The API server asks cloud metadata addresses where it is, even with no dashboard.
            replaced(Node, "start_api_server", _skip),
            # One machine needs no autoscaler, and workers write their own logs.
            replaced(Node, "start_monitor", _skip),
            replaced(Node, "start_log_monitor", _skip),
            # A signal to our whole process group must not end Ray, which would end us with it.
            replaced(services, "ConsolePopen", partial(services.ConsolePopen, process_group=0)),
            # The process's signal handlers are its owner's business.
            replaced(utils, "set_sigterm_handler", _skip),
        ):
            ray.init(
                address="local",
                num_cpus=cpus,
                include_dashboard=False,
                log_to_driver=False,
                _temp_dir=folder,
            )
        yield


def _skip(*arguments: object, **options: object) -> None:
    pass


def _forget_token() -> None:
    AuthenticationTokenLoader.instance().reset_cache()
