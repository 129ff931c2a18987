"""A joblib backend that collects all the calls of one `Parallel`, to have them run elsewhere."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from joblib import ParallelBackendBase, parallel_config


class Runner(Protocol):
    def add(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Take note of one call."""

    def run(self) -> list[Any]:
        """The results of all the calls, in the order in which they were added."""


@contextlib.contextmanager
def next_parallel_on(runner: Runner) -> Iterator[None]:
    """Give the runner the calls of the block's first `Parallel`, which has `pre_dispatch="all"`.

    Any later one, such as a forest's own in the refit, keeps its usual backend.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(parallel_config(_Collecting(runner, stack.close), require=None))
        yield


class _Collecting(ParallelBackendBase):
    def __init__(self, runner: Runner, restore_backend: Callable[[], None]) -> None:
        super().__init__(nesting_level=0)
        self._runner, self._restore_backend = runner, restore_backend
        self._count = 0
        self._results: list[Any] | None = None

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return 2  # with 1, joblib would make the calls itself

    def configure(self, *args: Any, **kwargs: Any) -> int:
        self._restore_backend()
        return super().configure(*args, **kwargs)

    def submit(self, func: Any, callback: Any = None) -> slice:
        for call in func.items:
            self._runner.add(*call)
        first, self._count = self._count, self._count + len(func.items)
        callback(None)
        return slice(first, self._count)

    def retrieve_result(self, out: slice, timeout: float | None = None) -> list[Any]:
        if self._results is None:
            self._results = self._runner.run()
        return self._results[out]
