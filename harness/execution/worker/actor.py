"""A worker is one Ray Tune trial, and each of its Tune steps trains one pack."""

import os
import pickle
import socket
import sys
from typing import Any

import psutil
import ray
import threadpoolctl
from ray import tune

from harness.errors import RunFailed, one_line
from harness.execution.messages import Abandoned, Claim, Fatal, Job, Letter, Pack, Report
from harness.execution.worker.output import Output
from harness.execution.worker.scoring import MetricError
from harness.execution.worker.training import Unwanted, train_pack, users_traceback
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
# A worker is leaking once it has doubled since its first pack, and grown by at least this.
LEAK_BYTES = 2**30


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self._name = str(config["number"])
        self._mailbox = ray.get_actor(config["mailbox"])
        self._warm_bytes = 0
        self._job: tuple[Any, Job] | None = None
        collect_garbage_rarely()
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(config["cpus"])))
        threadpoolctl.threadpool_limits(config["cpus"])  # for libraries that are loaded already

    def step(self) -> dict[str, Any]:
        actor = ray.get_runtime_context().current_actor
        pack = self._ask(Claim(self._name, socket.gethostname(), actor))
        self._train(pack)
        self._leave_if_leaking()
        return {}

    def _train(self, pack: Pack) -> None:
        output = Output(pack.logs, self._name)
        output.capture()
        # The trainable can import whatever it could on the driver.
        sys.path[:] = dict.fromkeys([*pack.import_path, *sys.path])
        try:
            if self._job is None or self._job[0] != pack.job:
                self._job = pack.job, ray.get(pack.job)
            order = pickle.loads(pack.order)
        except Exception as error:
            cause = users_traceback(error)
            self._ask(Fatal(self._name, RunFailed(f"a worker could not load the task:\n{cause}")))
            return
        try:
            train_pack(
                self._job[1],
                order,
                lambda updates: self._ask(Report(self._name, updates)),
                output,
            )
        except Unwanted:
            pass
        except MetricError as error:
            self._ask(Fatal(self._name, error))
        except (Exception, SystemExit) as error:
            self._ask(Abandoned(self._name, one_line(error), users_traceback(error), died=False))

    def _leave_if_leaking(self) -> None:
        """Tune starts a fresh worker in the place of one that exits between packs."""
        memory = psutil.Process().memory_info()
        own = memory.rss - getattr(memory, "shared", 0)
        self._warm_bytes = self._warm_bytes or own
        if own > self._warm_bytes + max(self._warm_bytes, LEAK_BYTES):
            print(f"This worker has grown to {own >> 20} MiB, and is replaced.", flush=True)
            self._ask(Abandoned(self._name, "the worker leaked memory", "", died=False))
            os._exit(0)

    def _ask(self, letter: Letter) -> Any:
        return ray.get(self._mailbox.ask.remote(letter))
