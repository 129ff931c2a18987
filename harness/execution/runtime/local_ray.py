"""A private Ray for one machine, which listens on loopback only and contacts nothing."""

import contextlib
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ray
from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader, GcsClient  # type: ignore[attr-defined]

from harness.errors import InputError
from harness.execution.runtime.environment import environment, replaced
from harness.execution.runtime.gpus import count_gpus

# Ray's sockets go about 65 characters below its folder, and a socket's path may have 107.
MAX_TEMP_PATH = 20
REGISTER_SECONDS = 10
_private_folders: list[str] = []


def count_cpus() -> int:
    """This machine's CPUs as Ray counts them, which heeds a container's limit."""
    return int(utils.get_num_cpus())


def is_private() -> bool:
    return bool(_private_folders)


def require_no_private_ray() -> None:
    """Refuse to reach a cluster from a private Ray, since a process has one Ray and one token."""
    if is_private():
        raise InputError("a cluster cannot be reached from inside a local harness.session()")


@contextlib.contextmanager
def local_ray(
    cpus: int | None = None, gpus: int | None = None, meanwhile: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Run Ray for the length of the block. If this process is on a Ray already, use that.

    `meanwhile` is called while Ray's own processes start.
    """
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
        _private_folders.append(folder)
        stack.callback(_private_folders.pop)
        stack.enter_context(environment(variables))
        # Ray read these two from the environment when it was imported.
        stack.enter_context(replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        _forget_token()
        stack.callback(_forget_token)
        stack.callback(ray.shutdown)
        with (
            signals_left_alone(),
            # The API server asks cloud metadata addresses where it is, even with no dashboard.
            replaced(Node, "start_api_server", _skip),
            # One machine needs no autoscaler, log monitor or metrics agent.
            replaced(Node, "start_monitor", _skip),
            replaced(Node, "start_log_monitor", _skip),
            replaced(utils, "get_dashboard_dependency_error", ImportError),
            replaced(services, "get_node", partial(_once_registered, services.get_node, meanwhile)),
            # A signal to our whole process group must not end Ray, which would end us with it.
            replaced(services, "ConsolePopen", partial(services.ConsolePopen, process_group=0)),
        ):
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=count_gpus() if gpus is None else gpus,
                include_dashboard=False,
                log_to_driver=False,
                _temp_dir=folder,
            )
        yield


@contextlib.contextmanager
def signals_left_alone() -> Iterator[None]:
    """Keep Ray from handling SIGTERM, which it would answer with a stack trace and an abort."""
    with (
        replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        replaced(utils, "set_sigterm_handler", _skip),
    ):
        yield


def _once_registered(
    get_node: Callable[..., Any], meanwhile: Callable[[], None], gcs_address: str, node_id: str
) -> Any:
    """Get the new node as soon as it has registered. Ray itself looks only once a second."""
    meanwhile()
    client, deadline = GcsClient(address=gcs_address), time.monotonic() + REGISTER_SECONDS
    while not client.get_all_node_info() and time.monotonic() < deadline:
        time.sleep(0.01)
    return get_node(gcs_address, node_id)


def _forget_token() -> None:
    AuthenticationTokenLoader.instance().reset_cache()


def _skip(*arguments: object, **options: object) -> None:
    pass
