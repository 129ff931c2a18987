"""Hosts on one machine: each has its own network, processes, name, home and /tmp.

They meet on a bridge that has no route out. `ray stop` kills by name, so it is the PID namespace
that keeps it from the rest of the machine.
"""

import contextlib
import os
import shlex
import site
import subprocess
import sys
import venv
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
ADDRESSES = {"head": "10.0.0.1", "worker": "10.0.0.2", "extra": "10.0.0.3", "laptop": "10.0.0.9"}
HOME = "/run/home"
# The hosts' pip finds every dependency installed, and has only the package itself to build.
# Ray gives a silent node a minute, which is more than a test should wait.
LOGIN = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
    "PIP_CONFIG_FILE": os.devnull,
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "4000",
    "RAY_health_check_failure_threshold": "3",
    "LANG": "C.UTF-8",
}
BOOT = """
    hostname "$1"
    mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; mkdir /run/home /run/sshd /run/own
    mount --bind "$2" /run/own; mount --bind "$2/home" /run/home
    for file in hosts passwd; do mount --bind "$2/$file" "/etc/$file"; done
    # The checkout or the Python installation may be under /tmp.
    shift 2; n=0
    for kept; do n=$((n + 1)); mkdir /run/$n; mount --bind -o ro "$kept" /run/$n; done
    mount --bind /run/own/tmp /tmp; n=0
    for kept; do n=$((n + 1)); mkdir -p "$kept"; mount --bind -o ro /run/$n "$kept"; done
    ip link set lo up
    /usr/sbin/sshd -f /run/own/sshd_config
    echo up
    # As the first process, this shell also reaps the orphans.
    cat
"""


class Host:
    def __init__(self, name, folder, key):
        self.name, self.home = name, folder / "home"
        self._furnish(folder, key)
        kept = dict.fromkeys([sys.base_prefix, str(ROOT), sys.prefix])
        self._process = subprocess.Popen(
            [
                *["unshare", "-nmuipf", "--mount-proc", "--kill-child"],
                *["bash", "-ec", BOOT, "boot", name, folder, *kept],
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout.readline() == b"up\n"
        [self._first] = psutil.Process(self._process.pid).children()
        self.pid = self._first.pid

    def start(self, command, folder=HOME, **options):
        path = f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        return subprocess.Popen(
            [
                *["nsenter", "-t", str(self.pid), "-n", "-m", "-u", "-i", "-p"],
                *["sh", "-c", f"cd {shlex.quote(str(folder))} && {command}"],
            ],
            env={"PATH": path, "HOME": HOME, "USER": "root", **LOGIN},
            text=True,
            **dict.fromkeys(["stdout", "stderr"], subprocess.PIPE) | options,
            stdin=subprocess.DEVNULL,
        )

    def run(self, command, code=0, folder=HOME):
        process = self.start(command, folder)
        stdout, stderr = process.communicate(timeout=400)
        assert process.returncode == code, f"{command}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(command, code, stdout, stderr)

    def processes(self):
        found = []
        namespace = Path(f"/proc/{self.pid}/ns/pid").readlink()
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/pid").readlink() == namespace:
                    found += [(" ".join(process.cmdline()), process)]
        return found

    def power_off(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._first.kill()
        if self._process.returncode is None:
            self._process.communicate()

    def _furnish(self, folder, key):
        for name in ("home/.ssh", "tmp"):
            (folder / name).mkdir(parents=True)
        (folder / "tmp").chmod(0o1777)
        lines = [f"{address} {name}" for name, address in ADDRESSES.items()]
        (folder / "hosts").write_text("\n".join(["127.0.0.1 localhost", *lines, ""]))
        (folder / "passwd").write_text(
            f"root:*:0:0::{HOME}:/bin/bash\nsshd:*:100:65534::/run/sshd:/usr/sbin/nologin\n"
        )
        (folder / "sshd_config").write_text(
            f"HostKey {HOME}/.ssh/harness_cluster\nUsePAM no\nStrictModes no\nPidFile none\n"
            f"SetEnv {' '.join(f'{name}={value}' for name, value in LOGIN.items())}\n"
        )
        (self.home / ".ssh/authorized_keys").write_bytes(key.with_suffix(".pub").read_bytes())
        (self.home / ".ssh/harness_cluster").write_bytes(key.read_bytes())
        (self.home / ".ssh/harness_cluster").chmod(0o600)
        self._install_dependencies(self.home / "harness-env")

    def _install_dependencies(self, folder):
        """As a path entry, this Python's packages are seen, but not its editable install."""
        venv.create(folder, symlinks=True)
        [packages] = folder.glob("lib/*/site-packages")
        (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
        for name, module in (("pip", "pip"), ("ray", "ray.scripts.scripts")):
            script = folder / "bin" / name
            script.write_text(f'#!/bin/sh\nexec {HOME}/harness-env/bin/python -m {module} "$@"\n')
            script.chmod(0o755)


@contextlib.contextmanager
def network(folder):
    """Yields the hosts by name."""
    key = folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with contextlib.ExitStack() as stack:
        script = "ip link add hub up type bridge; echo up; cat"
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        hub = stack.enter_context(subprocess.Popen(["unshare", "-n", "sh", "-ec", script], **pipes))
        assert hub.stdout.readline() == b"up\n"
        hosts = {}
        for name, address in ADDRESSES.items():
            hosts[name] = host = Host(name, folder / name, key)
            stack.callback(host.power_off)
            cable = f"ip link add {name} up master hub type veth peer name eth0 netns {host.pid}"
            subprocess.run(["nsenter", "-t", str(hub.pid), "-n", *cable.split()], check=True)
            host.run(f"ip address add {address}/24 dev eth0 && ip link set eth0 up")
        yield hosts
