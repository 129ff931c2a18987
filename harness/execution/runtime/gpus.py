"""This machine's GPUs, as NVIDIA's management library reports them. It opens no CUDA context."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import pynvml

VISIBLE = "CUDA_VISIBLE_DEVICES"


def count_gpus() -> int:
    with contextlib.suppress(pynvml.NVMLError), _library():
        present = int(pynvml.nvmlDeviceGetCount())
        return min(present, len(_visible())) if VISIBLE in os.environ else present
    return 0


def memory_mib() -> tuple[int, int] | None:
    """The first visible GPU's total and free memory. A GPU that only Ray believes in has None."""
    with contextlib.suppress(pynvml.NVMLError, IndexError), _library():
        memory = pynvml.nvmlDeviceGetMemoryInfo(_handle(_visible()[0]))
        return memory.total >> 20, memory.free >> 20
    return None


def _visible() -> list[str]:
    names = os.environ.get(VISIBLE, "").split(",")
    return [name for name in map(str.strip, names) if name not in ("", "-1", "NoDevFiles")]


def _handle(name: str) -> Any:
    if name.isdigit():
        return pynvml.nvmlDeviceGetHandleByIndex(int(name))
    return pynvml.nvmlDeviceGetHandleByUUID(name)


@contextlib.contextmanager
def _library() -> Iterator[None]:
    pynvml.nvmlInit()
    try:
        yield
    finally:
        pynvml.nvmlShutdown()
