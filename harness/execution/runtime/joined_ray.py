"""Being the driver on a cluster that is already running."""

import contextlib
import socket
from collections.abc import Iterator

import ray

from harness.definition.options import is_dashboard
from harness.errors import InputError, one_line
from harness.execution.runtime.local_ray import require_no_private_ray, signals_left_alone

CONNECT_SECONDS = 5


def require_joinable(address: str) -> None:
    require_no_private_ray()
    if is_dashboard(address):
        raise InputError(
            "only run and tune can go through a dashboard's address. "
            f"For a run that did, see: harness jobs resume {address} ID"
        )


@contextlib.contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """Join the cluster at "auto" or the head's HOST:PORT. This machine must be one of its nodes."""
    if ray.is_initialized():
        yield
        return
    try:
        if address != "auto":
            # Ray itself would go on trying for many minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        with signals_left_alone():
            ray.init(address=address, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(
            f"cannot join Ray at {address} ({one_line(error)}). From a machine that is not one of "
            "its nodes, give the dashboard's address, such as http://127.0.0.1:8265."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()
