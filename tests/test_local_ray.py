"""The local start-up, watched from inside a network namespace that has no route out."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import ray._private.node
import ray._private.ray_constants
import ray._private.services
import ray._private.utils
import ray._raylet
import ray.job_submission
import ray.train._internal.session
import ray.tune.execution.class_cache

RAY_FIRST = """
    from ray import tune
    import harness

    @harness.task(space={"x": tune.uniform(0, 1)}, metric="loss", mode="min")
    def square(config):
        return {"loss": config["x"] ** 2}

    print(len(harness.run(square, trials=3, quiet=True).leaderboard))
    with harness.session():
        print(len(harness.run(square, trials=3, quiet=True).leaderboard))
"""
# Ray would pick this address, which leads nowhere, if it looked for the machine's own.
NETWORK = """
    ip link set lo up
    ip link add outside type veth peer name nowhere
    ip address add 192.0.2.2/24 dev outside
    ip link set outside up
    ip link set nowhere up
    ip route add default dev outside
    exec "$@"
"""


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (ray._private.node.Node, "start_api_server"),
        (ray._private.node.Node, "start_monitor"),
        (ray._private.node.Node, "start_log_monitor"),
        (ray._private.ray_constants, "ENABLE_RAY_CLUSTER"),
        (ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV"),
        (ray._private.ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER"),
        (ray._private.services, "ConsolePopen"),
        (ray._private.services, "get_node"),
        (ray._raylet.InnerGcsClient, "get_all_node_info"),
        (ray._private.utils, "get_dashboard_dependency_error"),
        (ray._private.utils, "get_num_cpus"),
        (ray.job_submission.JobSubmissionClient, "_do_request"),
        (ray._private.utils, "set_sigterm_handler"),
        (ray.tune.execution.class_cache, "DEFAULT_ENV_VARS"),
        (ray.train._internal.session, "_session"),
        (ray._raylet.AuthenticationTokenLoader, "reset_cache"),
    ],
)
def test_the_private_names_that_we_touch_exist(owner, name):
    assert hasattr(owner, name)


def test_a_run_uses_loopback_alone_even_with_ray_imported_first(write, tmp_path):
    if not all(map(shutil.which, ["strace", "ip", "unshare"])):
        pytest.skip("needs strace, ip and unshare")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")
    trace, home = tmp_path / "trace", tmp_path / "home"
    home.mkdir()
    done = subprocess.run(
        [
            *["unshare", "--net", "sh", "-ec", NETWORK, "sh"],
            *["strace", "-f", "--seccomp-bpf", "-o", trace],
            *["-e", "trace=bind,connect,sendto,listen", "-yy"],
            *[sys.executable, write("script.py", RAY_FIRST)],
        ],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("3\n3\n", "")

    calls = trace.read_text().splitlines()
    address = re.compile(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
    contacted = {found for call in calls if "bind(" not in call for found in address.findall(call)}
    listening = set(re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?(.+?)\]?:\d+\]", "\n".join(calls)))
    loopback = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert contacted and contacted <= loopback
    assert listening and listening <= loopback
    assert not any("htons(53)" in call for call in calls)
    assert not list(home.rglob("auth_token"))
