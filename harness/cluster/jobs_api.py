"""Wraps the calls of Ray's Jobs API that a submitted run needs, and translates their errors."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import requests
from ray import cloudpickle
from ray.exceptions import AuthenticationError
from ray.job_submission import JobSubmissionClient

from harness.cluster.ssh_tunnel import tunnel
from harness.definition.options import StrPath, is_dashboard
from harness.errors import InputError, RunFailed, Unreachable, one_line
from harness.execution.runtime.environment import environment, passed_on, replaced
from harness.execution.runtime.local_ray import require_no_private_ray

# Ray's default of 3 s between SIGTERM and SIGKILL is too short for a run to write its tables.
STOP_SECONDS = 60
DOWNLOAD_SECONDS = 3600
dumps = cloudpickle.dumps


class RayJob(NamedTuple):
    """The state of a Ray job. `labels` is its metadata."""

    id: str
    status: str  # pending, running, stopped, succeeded or failed
    message: str
    node_id: str | None
    labels: Mapping[str, str]

    @property
    def has_ended(self) -> bool:
        return self.status not in ("pending", "running")


class JobsApi(contextlib.ExitStack):
    """A client that connects on first use, and again after a call that raised `Unreachable`."""

    def __init__(self, cluster: StrPath) -> None:
        super().__init__()
        self.cluster = os.fspath(cluster)
        self._client: Any = None

    def start(self, job_id: str, command: str, archive: Path | None, **labels: str) -> None:
        """Submit a job to the head, with the unpacked archive as its working directory."""
        variables = {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS), **passed_on()}
        runtime_env = {"env_vars": variables} | ({"working_dir": str(archive)} if archive else {})
        with self._connected() as client:
            client.submit_job(
                entrypoint=command, submission_id=job_id, runtime_env=runtime_env, metadata=labels
            )

    def jobs(self) -> list[RayJob]:
        """Return all submitted jobs, the oldest first."""
        with self._connected() as client:
            submitted = [each for each in client.list_jobs() if each.submission_id]
        return [_job(each) for each in sorted(submitted, key=lambda each: each.start_time or 0)]

    def job_and_log(self, job_id: str) -> tuple[RayJob, str]:
        """Return the job's state and then its log, so that an ended job's log is complete."""
        with self._connected() as client:
            return _job(client.get_job_info(job_id)), client.get_job_logs(job_id)

    def stop(self, job_id: str) -> None:
        with self._connected() as client:
            client.stop_job(job_id)

    def delete(self, job_id: str) -> None:
        with self._connected() as client:
            client.delete_job(job_id)

    def download(self, job: RayJob, name: str, target: IO[bytes]) -> None:
        """Download a file from Ray's log folder, the only one that the dashboard serves."""
        query = {"node_id": job.node_id, "filename": name, "lines": -1, "timeout": DOWNLOAD_SECONDS}
        with (
            self._connected() as client,
            client._do_request("GET", "/api/v0/logs/file", params=query, stream=True) as response,
        ):
            response.raise_for_status()
            target.writelines(response.iter_content(2**20))

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with replaced(logging.getLogger("ray"), "handlers", [logging.NullHandler()]):
                self._client = self._client or self._connect()
                yield self._client
        except AuthenticationError as error:
            raise InputError(
                f"{self.cluster} needs its token, which `ray up` leaves in ~/.ray/auth_token. "
                "If it was started elsewhere, set RAY_AUTH_TOKEN, or RAY_AUTH_MODE=disabled."
            ) from error
        except (ConnectionError, requests.RequestException) as error:
            self._client = None
            self.close()
            raise Unreachable(
                f"Ray's dashboard does not answer on {self.cluster}; is it up?"
            ) from error
        except RuntimeError as error:
            if isinstance(error, RunFailed):
                raise
            raise RunFailed(f"{self.cluster} refused a request: {one_line(error)}") from error

    def _connect(self) -> Any:
        require_no_private_ray()
        address = self.cluster
        if not is_dashboard(address):
            address = self.enter_context(tunnel(Path(address).expanduser()))
            # Otherwise the token would be sent to the user's HTTP proxy.
            self.enter_context(environment({"no_proxy": "127.0.0.1"}))
        # Ray prefers this variable to the argument, so the two must agree.
        with environment({"RAY_API_SERVER_ADDRESS": address}):
            return JobSubmissionClient(address)


def _job(details: Any) -> RayJob:
    status, labels = str(details.status).lower(), details.metadata or {}
    return RayJob(details.submission_id, status, details.message, details.driver_node_id, labels)
