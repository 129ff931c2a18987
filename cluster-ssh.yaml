# Your own machines, reached by SSH: `ray up cluster-ssh.yaml`, from this folder.
# See docs/clusters.md. Each needs Python 3.11 or later with venv, and rsync.
cluster_name: harness-ssh
auth_mode: token

provider:
  type: local
  # Addresses on a private network: Ray's nodes listen on them for each other.
  head_ip: 10.0.0.1
  worker_ips: [10.0.0.2]
  # external_head_ip: if this machine reaches the head at another address

auth:
  ssh_user: ubuntu
  # `ray up` copies this key to the head, which starts the workers. Make one for the purpose.
  ssh_private_key: ~/.ssh/harness_cluster

file_mounts:
  ~/harness-source/harness: harness
  ~/harness-source/tasks: tasks
  ~/harness-source/search_spaces: search_spaces
  ~/harness-source/pyproject.toml: pyproject.toml
  ~/harness-source/constraints.txt: constraints.txt
  ~/harness-source/README.md: README.md
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - test -d ~/harness-env || python3 -m venv ~/harness-env
  - >-
    ~/harness-env/bin/pip install --quiet -c ~/harness-source/constraints.txt
    "$HOME/harness-source$(nvidia-smi > /dev/null 2>&1 && echo '[cuda]')"
  # `ray down` and Ray's jobs look for `ray` and `python` on the login PATH.
  - grep -qs harness-env ~/.bashrc || echo 'export PATH=~/harness-env/bin:$PATH' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  # The second autoscaler never starts the workers of a cluster of this type.
  # With reporting off, Ray still sends one report to say so, unless it has nowhere to send it.
  - >-
    RAY_enable_autoscaler_v2=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
