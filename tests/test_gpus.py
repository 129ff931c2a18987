"""Placement on Ray's logical GPUs. A stand-in for NVIDIA's library reports one card."""

import os
import subprocess
import sys
import textwrap

import pytest

import harness

NVML = """
    from types import SimpleNamespace

    class NVMLError(Exception): ...
    nvmlInit = nvmlShutdown = lambda: None
    nvmlDeviceGetCount = lambda: 1
    nvmlDeviceGetHandleByIndex = lambda index: index
    nvmlDeviceGetMemoryInfo = lambda _: SimpleNamespace(total=1000 << 20, free=800 << 20)
"""
TORCH = """
    from types import SimpleNamespace

    limits = []
    cuda = SimpleNamespace(is_available=lambda: True, set_per_process_memory_fraction=limits.append)
"""
SEEN = """
    import os, time
    import ray
    import harness

    def define(**options):
        return harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min", **options)

    def seen(**more):
        return {
            "loss": 0,
            "held": len(ray.get_gpu_ids()),
            "visible": os.environ["CUDA_VISIBLE_DEVICES"],
            "tf_mib": os.environ.get("TF_PER_DEVICE_MEMORY_LIMIT_MB"),
            "jax_share": os.environ.get("XLA_CLIENT_MEM_FRACTION"),
            "pid": os.getpid(),
            **more,
        }

    def meet(folder, count):
        # So that a quick worker cannot finish the run before the others have started.
        os.makedirs(folder, exist_ok=True)
        open(f"{folder}/{os.getpid()}", "w").close()
        while len(os.listdir(folder)) < count:
            time.sleep(0.05)
"""
TASKS = {
    "cpu_only": "task = define()(lambda config: seen())",
    "portable": """
        @define(trials=8)
        def task(config):
            if False:
                import keras
            meet("met-portable", 3)
            return seen()
    """,
    "bound": """
        @define(trials=8)
        def task(config):
            import torch
            return seen(torch_share=torch.limits[0])
    """,
    "packed": """
        @define(trials=200, pack_size=2, gpu_mib=10)
        def task(configs):
            if False:
                import jax
            meet("met-packed", 3)
            if len(configs) > 20:
                raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate")
            time.sleep(0.3)
            return [seen(pack=len(configs)) for _ in configs]
    """,
    "slow_on_cpu": """
        @define(trials=3, pack_size=1)
        def task(configs):
            if False:
                import jax
            meet("met-slow", 3)
            time.sleep(0.1 if ray.get_gpu_ids() else 600)
            return [seen()]
    """,
}
DRIVER = """
    import sys
    import harness

    with harness.session(cpus=3):
        for name in sys.argv[1:]:
            harness.run(f"{name}.py", out=name, quiet=True)
        harness.run("portable.py", out="refused", quiet=True, gpus=0)
"""


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpus")
    (folder / "stand-ins").mkdir()
    files = {"stand-ins/pynvml": NVML, "stand-ins/torch": TORCH, "seen": SEEN, "driver": DRIVER}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    for name, text in TASKS.items():
        (folder / f"{name}.py").write_text(f"from seen import *\n{textwrap.dedent(text)}")
    variables = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    variables["PYTHONPATH"] = str(folder / "stand-ins")
    command = [sys.executable, "driver.py", *TASKS]
    subprocess.run(command, cwd=folder, env=variables, check=True, timeout=300)
    return {name: harness.leaderboard(folder / name) for name in [*TASKS, "refused"]}


def distinct(board, *columns):
    return set(board[list(columns)].itertuples(index=False, name=None))


@pytest.mark.parametrize("name", ["cpu_only", "refused"])
def test_a_cpu_only_task_or_run_holds_and_sees_no_gpu(boards, name):
    assert distinct(boards[name], "status", "held", "visible") == {("completed", 0, "")}


def test_a_plain_task_gets_fractions_of_the_gpu_with_capped_memory(boards):
    board = boards["portable"]
    assert distinct(board, "visible", "tf_mib", "jax_share") == {("0", "283", "0.2833")}
    assert board["pid"].nunique() == 3


def test_code_that_names_its_device_stays_on_gpus(boards):
    assert set(boards["bound"]["held"]) == {1}
    assert boards["bound"]["torch_share"].tolist() == pytest.approx([0.85 / 3] * 8)


def test_cpus_and_a_gpu_share_a_sweep_whose_packs_are_split_on_out_of_memory(boards):
    board = boards["packed"]
    assert board["status"].tolist() == ["completed"] * 200
    # 68 members fit in 85% of the free 800 MiB, and that is halved twice.
    assert board.groupby("held")["pack"].max().to_dict() == {0: 2, 1: 17}


def test_an_idle_gpu_takes_over_from_a_much_slower_cpu(boards):
    assert distinct(boards["slow_on_cpu"], "status", "held") == {("completed", 1)}
