# An autoscaling AWS cluster: `ray up cluster.yaml`, from this folder. See docs/clusters.md.
# Ray's validation accepts this file. It has not been launched.
cluster_name: harness
auth_mode: token
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  # Stopped nodes would keep their disks, and go on costing.
  cache_stopped_nodes: false
  # With no security_group, Ray makes one that admits SSH, and the nodes to each other.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # Two of its four cores are kept for the driver and for Ray.
    resources: {CPU: 2}
    node_config: &machine
      InstanceType: m7i.xlarge
      # Fill in your region's "Deep Learning Base OSS Nvidia Driver GPU AMI (Ubuntu 24.04)".
      # Ray's default image is too old for Python 3.11.
      ImageId: ami-FILL-IN
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}
  cpu:
    min_workers: 0
    max_workers: 10
    resources: {CPU: 16}
    node_config:
      <<: *machine
      InstanceType: c7i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 4, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g6.xlarge

file_mounts:
  ~/harness-source/harness: harness
  ~/harness-source/tasks: tasks
  ~/harness-source/search_spaces: search_spaces
  ~/harness-source/pyproject.toml: pyproject.toml
  ~/harness-source/constraints.txt: constraints.txt
  ~/harness-source/README.md: README.md
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - sudo apt-get -qq -o DPkg::Lock::Timeout=600 update
  - sudo apt-get -qq -o DPkg::Lock::Timeout=600 install python3-venv
  - test -d ~/harness-env || python3 -m venv ~/harness-env
  - >-
    ~/harness-env/bin/pip install --quiet -c ~/harness-source/constraints.txt
    "$HOME/harness-source[aws$(nvidia-smi > /dev/null 2>&1 && echo ,cuda)]"
  # `ray down` and Ray's jobs look for `ray` and `python` on the login PATH.
  - grep -qs harness-env ~/.bashrc || echo 'export PATH=~/harness-env/bin:$PATH' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  # With reporting off, Ray still sends one report to say so, unless it has nowhere to send it.
  - >-
    ulimit -n 65536; RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
