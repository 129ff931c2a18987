"""Which workers a task gets, on clusters described by hand."""

import json
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

import harness
from harness.definition.options import Options
from harness.definition.plan import make_plan
from harness.execution.runtime import nodes, resources
from harness.execution.runtime.nodes import Node
from harness.execution.runtime.resources import Resources

ROOT = Path(__file__).parents[1]
FILES = ["cluster.yaml", "cluster-ssh.yaml"]


def prepared(name):
    return prepare_config(yaml.safe_load((ROOT / name).read_text()))


@pytest.fixture
def staff(monkeypatch, tmp_path, write):
    def plan(present, imports="math", launched=None, task="", **options):
        monkeypatch.setattr(resources, "present_nodes", lambda: [Node(*each) for each in present])
        monkeypatch.setattr(nodes.ray, "is_initialized", lambda: True)
        monkeypatch.setattr(nodes, "is_private", lambda: False)
        monkeypatch.setattr(nodes, "LAUNCH_FILE", tmp_path / "launch")
        if launched:
            write("launch", json.dumps(prepared(launched)))
        file = write(
            "task.py",
            f"""
            import harness

            @harness.task(space={{"x": harness.Float(0, 1)}}, metric="m", mode="min", {task})
            def task(config):
                import {imports}
            """,
        )
        return resources.plan_workers(make_plan(file, Options(**{"trials": 1000} | options)))

    return plan


@pytest.mark.parametrize(
    ("arguments", "workers"),
    [
        ({}, {Resources(1): 16}),
        ({"imports": "keras"}, {Resources(1, 0.25): 8, Resources(1): 8}),
        ({"imports": "keras", "trials": 2}, {Resources(1, 1): 2}),
        ({"imports": "keras", "gpus": 1, "cpus": 6}, {Resources(1, 0.25): 4, Resources(1): 2}),
        ({"imports": "keras", "gpus": 0}, {Resources(1): 16}),
        ({"imports": "keras", "task": "gpus=0"}, {Resources(1): 16}),
        (
            {"imports": "harness.models", "task": "pack_size=4"},
            {Resources(1, 1): 2, Resources(1): 14},
        ),
        ({"imports": "torch.nn"}, {Resources(1, 0.25): 8}),
        ({"task": "gpus=0.4, cpus=2"}, {Resources(2, 0.4): 4}),
        ({"task": "gpus=2"}, {Resources(1, 2): 1}),
    ],
)
def test_workers_on_a_machine_with_two_gpus(staff, arguments, workers):
    assert staff([(16, 2)], **arguments).now() == workers


def test_device_bound_code_gets_cpus_where_there_is_no_gpu(staff):
    assert staff([(4, 0)], "torch").now() == {Resources(1): 4}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gpus": 3}, r"more GPUs were asked for \(3\) than there are \(2\)"),
        ({"task": "gpus=2"}, "needs 2 GPUs per trial, but has only 1"),
        ({"task": "gpus=0.5", "gpus": 0}, "needs 0.5 GPUs per trial, but has only 0"),
        ({"task": "cpus=6"}, "needs 6 CPUs per trial, but has only 4"),
        ({"task": "gpus=1.5"}, "gpus must be a whole number or"),
        ({"task": "gpu_mib=8"}, "needs pack_size"),
    ],
)
def test_what_no_node_could_give_is_refused(staff, arguments, message):
    with pytest.raises(harness.InputError, match=message):
        staff([(4, 1), (4, 1)], **arguments)


def test_an_autoscaler_is_asked_for_what_it_could_add_and_no_more(staff):
    found = staff([(2, 0)], "keras", "cluster.yaml", task="pack_size=4", gpus=2)
    assert (found.now(), found.at_most()) == (
        {Resources(1): 2},
        {Resources(1, 1): 2, Resources(1): 168},
    )
    assert staff([(2, 0)], launched="cluster.yaml").at_most() == {Resources(1): 170}
    with pytest.raises(harness.InputError, match=r"there are \(2\)"):
        staff([(2, 0)], launched="cluster.yaml", gpus=3)


def test_machines_that_have_not_joined_yet_count(staff):
    assert staff([(8, 0)], launched="cluster-ssh.yaml", cpus=16).at_most() == {Resources(1): 16}


def test_kuberay_is_asked_for_gpus_only_if_they_are_named(staff, monkeypatch):
    monkeypatch.setenv("RAY_CLUSTER_NAME", "test")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "unused")
    assert staff([(1, 0)], "torch").at_most() == {Resources(1): 65}
    assert staff([(1, 0)], task="gpus=1", gpus=3).at_most() == {Resources(1, 1): 3}


@pytest.mark.parametrize("name", FILES)
def test_a_cluster_file_is_valid_and_closed(name):
    validate_config(config := prepared(name))
    head, worker = (" ".join(config[f"{k}_start_ray_commands"]) for k in ("head", "worker"))
    assert config["auth_mode"] == "token" and "security_group" not in config["provider"]
    assert "--dashboard-host=127.0.0.1" in head and "REPORT_URL=http://127.0.0.1" in head
    assert "--disable-usage-stats" in head and "--disable-usage-stats" in worker
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())
    # A node type's own commands would run in the place of the shared ones.
    assert not any("worker_setup_commands" in k for k in config["available_node_types"].values())
    for kind in ("head", "worker"):
        assert "harness-source" in " ".join(config[f"{kind}_setup_commands"])
