"""An SSH tunnel to the dashboard of a `ray up` cluster, which listens on its head's loopback."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError, Unreachable, one_line

DASHBOARD_PORT = 8265
SSH_OPTIONS = {
    "BatchMode": "yes",
    "ConnectTimeout": "10",
    "ExitOnForwardFailure": "yes",
    "ServerAliveInterval": "5",
    "ServerAliveCountMax": "3",
    "ControlPath": "none",
    "StrictHostKeyChecking": "accept-new",
    "LogLevel": "error",
}


def read_cluster_file(path: Path) -> dict[str, Any]:
    """Read and check a `ray up` file. It is parsed with PyYAML, as `ray up` parses it."""
    if path.suffix == ".py":
        raise InputError(f"{path} is not a `ray up` file; name the cluster first, then the task")
    try:
        config = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    provider = config.get("provider") if isinstance(config, dict) else None
    if not isinstance(provider, dict) or "type" not in provider:
        raise InputError(f"{path} is not a `ray up` file: it has no provider with a type")
    return config


@contextlib.contextmanager
def tunnel(path: Path) -> Iterator[str]:
    """Open a tunnel to the cluster in this file, and yield the dashboard's local address."""
    config = read_cluster_file(path)
    named = re.search(r"--dashboard-port[= ](\d+)", str(config.get("head_start_ray_commands")))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    forward = f"127.0.0.1:{port}:127.0.0.1:{named[1] if named else DASHBOARD_PORT}"
    # `cat` exits when its stdin closes, so the tunnel closes even if we are killed.
    command = ["ssh", "-T", "-L", forward, *_login(path, config), "echo open; exec cat"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            ssh = subprocess.Popen(
                command, stdin=-1, stdout=-1, stderr=errors, start_new_session=True
            )
        except FileNotFoundError:
            raise InputError("reaching a cluster needs the ssh command") from None
        with ssh:
            try:
                if not any(line.strip() == b"open" for line in ssh.stdout or ()):
                    errors.seek(0)
                    cause = " ".join(errors.read().split())[-300:]
                    raise Unreachable(f"cannot reach the head of {path}: {cause}")
                yield f"http://127.0.0.1:{port}"
            finally:
                ssh.terminate()


def _login(path: Path, config: dict[str, Any]) -> list[str]:
    """Return the arguments with which ssh logs in to the head."""
    provider, options = config["provider"], dict(SSH_OPTIONS)
    if not (host := provider.get("external_head_ip") or provider.get("head_ip")):
        config, host = _ask_provider(path, config)
        # Clouds reuse addresses, so a remembered host key would soon be wrong.
        options["UserKnownHostsFile"] = os.devnull
    auth = config.get("auth")
    if not isinstance(auth, dict) or not auth.get("ssh_user"):
        raise InputError(f"{path} has no auth.ssh_user")
    if proxy := auth.get("ssh_proxy_command"):
        options["ProxyCommand"] = proxy
    key = auth.get("ssh_private_key")
    return [
        *(["-i", str(Path(key).expanduser()), "-oIdentitiesOnly=yes"] if key else []),
        *(f"-o{name}={value}" for name, value in options.items()),
        *["-l", str(auth["ssh_user"]), "--", str(host)],
    ]


def _ask_provider(path: Path, config: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Ask the cloud provider for the completed file, with its SSH key, and the head's address."""
    from ray.autoscaler import sdk

    try:
        with contextlib.redirect_stdout(sys.stderr):
            return sdk.bootstrap_config(config), sdk.get_head_node_ip(str(path))
    except Exception as error:  # each provider's library has its own exceptions
        raise Unreachable(f"cannot find the head of {path}: {one_line(error)}") from error
