"""The machines that a run has, and those that an autoscaler could still give it."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import ray

from harness.execution.runtime.gpus import count_gpus
from harness.execution.runtime.local_ray import count_cpus, is_private

# `ray up` leaves the cluster's file here on the head, as JSON.
LAUNCH_FILE = "~/ray_bootstrap_config.yaml"
# KubeRay tells a driver nothing of its limits, so it is asked for this many more CPUs at a time.
KUBERAY_GROWTH = 64


class Node(NamedTuple):
    cpus: int
    gpus: int


def present_nodes() -> list[Node]:
    if not ray.is_initialized():
        return [Node(count_cpus(), count_gpus())]
    return [_node(node["Resources"]) for node in ray.nodes() if node["Alive"]]


def possible_nodes(present: list[Node], asked: Node) -> list[Node]:
    """The cluster at its largest. `asked` is what the run named outright."""
    if not ray.is_initialized() or is_private():
        return present
    if "RAY_CLUSTER_NAME" in os.environ and "KUBERNETES_SERVICE_HOST" in os.environ:
        return [*present, Node(max(asked.cpus, KUBERAY_GROWTH), asked.gpus)]
    if not (file := Path(LAUNCH_FILE).expanduser()).is_file():
        return present
    config = json.loads(file.read_bytes())
    kinds = config.get("available_node_types", {})
    # Machines reached by SSH have no declared size, and are taken to be like the largest so far.
    size = {
        name: _node(k["resources"]) if k.get("resources") else max(present)
        for name, k in kinds.items()
    }
    workers = [size[name] for name, kind in kinds.items() for _ in range(kind["max_workers"])]
    return [size[config["head_node_type"]], *workers] if kinds else present


def _node(resources: dict[str, float]) -> Node:
    return Node(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))
