"""A worker is one Ray Tune trial, and each of its Tune steps trains one pack."""

import os
import pickle
import socket
import sys
from pathlib import Path
from typing import Any

import ray
import threadpoolctl
from ray import tune

from harness.errors import RunFailed, one_line
from harness.execution.messages import Abandoned, Claim, Fatal, Job, Letter, Pack, Report
from harness.execution.output import Output
from harness.execution.scoring import MetricError
from harness.execution.training import train_pack, users_traceback
from harness.process import collect_garbage_rarely

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "PJRT_NPROC",
)


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self._name = str(config["number"])
        self._mailbox = ray.get_actor(config["mailbox"])
        self._output = Output(Path(config["logs"]), self._name)
        self._output.capture()
        self._job: tuple[Any, Job] | None = None
        # The trainable can import whatever it could on the driver.
        sys.path[:] = dict.fromkeys([*config["path"], *sys.path])
        collect_garbage_rarely()
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(config["cpus"])))
        threadpoolctl.threadpool_limits(config["cpus"])  # for libraries that are loaded already

    def step(self) -> dict[str, Any]:
        actor = ray.get_runtime_context().current_actor
        pack = self._ask(Claim(self._name, socket.gethostname(), actor))
        if pack is not None:
            self._train(pack)
        return {"done": pack is None}

    def _train(self, pack: Pack) -> None:
        try:
            if self._job is None or self._job[0] != pack.job:
                self._job = pack.job, ray.get(pack.job)
            members = pickle.loads(pack.members)
        except Exception as error:
            cause = users_traceback(error)
            self._ask(Fatal(RunFailed(f"a worker could not load the task:\n{cause}")))
            return
        try:
            train_pack(
                self._job[1],
                members,
                lambda updates: self._ask(Report(self._name, updates)),
                self._output,
            )
        except MetricError as error:
            self._ask(Fatal(error))
        except (Exception, SystemExit) as error:
            self._ask(Abandoned(self._name, one_line(error), users_traceback(error)))

    def _ask(self, letter: Letter) -> Any:
        return ray.get(self._mailbox.ask.remote(letter))
