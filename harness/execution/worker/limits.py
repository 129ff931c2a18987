"""Hold a worker's libraries to its reservation, before any of them starts."""

import os
from typing import Any

import threadpoolctl

from harness.execution.runtime.gpus import VISIBLE, memory_mib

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
# The rest is for each process's CUDA context, which no allocator counts.
USABLE_GPU_SHARE = 0.85


def limit_threads(count: int) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count)))
    threadpoolctl.threadpool_limits(count)  # for libraries that are loaded already


def limit_gpu(share: float) -> int | None:
    """Limit the GPU memory, and return the MiB allowed: None with no GPU, and 0 if unknown."""
    if not share:
        # Ray leaves every GPU visible to a worker that reserved none.
        os.environ.update({VISIBLE: "", "JAX_PLATFORMS": "cpu"})
        return None
    fraction = min(share, 1) * USABLE_GPU_SHARE
    total, free = memory_mib() or (0, 0)
    os.environ.pop("XLA_PYTHON_CLIENT_MEM_FRACTION", None)  # JAX refuses both spellings at once
    os.environ.update(
        XLA_CLIENT_MEM_FRACTION=f"{fraction:.4f}",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        TF_PER_DEVICE_MEMORY_LIMIT_MB=str(int(total * fraction)),
        TF_FORCE_GPU_ALLOW_GROWTH="true",
    )

    def limit_torch(torch: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.set_per_process_memory_fraction(fraction)

    import wrapt

    wrapt.register_post_import_hook(limit_torch, "torch")
    return int(min(total * fraction, free * USABLE_GPU_SHARE))
