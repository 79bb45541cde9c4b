# A Ray cluster on AWS: a CPU head, and GPU workers that come and go with the work. See docs/cluster.md.
# Checked against Ray's schema, but never launched. Fill in each CHANGE-ME, then from this folder: ray up cluster.yaml
cluster_name: tunery
max_workers: 8
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
  use_internal_ips: true # reach the nodes over your VPN or from a bastion host

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # It runs no trials. Run folders are on its disk, which is why it is no spot instance.
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m6i.2xlarge
      ImageId: ami-CHANGE-ME # Ubuntu 24.04 with NVIDIA's driver, such as the Deep Learning Base AMI
      SubnetIds: [subnet-CHANGE-ME] # a private one, with a NAT gateway for pip
      # Without a group of your own, Ray makes one that opens SSH to the world.
      # Let it admit all traffic from its own members, and port 22 from your network.
      SecurityGroupIds: [sg-CHANGE-ME]
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}}
  gpu_spot:
    min_workers: 0
    max_workers: 7
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}
  gpu_on_demand: # so that a sweep goes on when there are no spot instances
    min_workers: 0
    max_workers: 1
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g5.2xlarge

# Nodes install the libraries from here. Each job brings its own copy of tunery's code.
file_mounts:
  ~/tunery/pyproject.toml: pyproject.toml
  ~/tunery/constraints.txt: constraints.txt
  ~/tunery/README.md: README.md
  ~/tunery/platform: platform
  ~/tunery/trainables: trainables
rsync_exclude: ["**/__pycache__"]

# These replace Ray's defaults, which install a nightly build and open the dashboard on every interface.
setup_commands:
  - test -d ~/venv || (sudo apt-get update && sudo apt-get install -y python3-venv && python3 -m venv ~/venv)
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
  - cd ~/tunery && ~/venv/bin/pip install --quiet --constraint constraints.txt ".[cluster]"
head_setup_commands:
  - ~/venv/bin/pip install --quiet boto3
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  # By default Ray drops the first pieces of an upload that takes over ten minutes.
  - >-
    ulimit -n 65536; RAY_RUNTIME_ENV_TEMPORARY_REFERENCE_EXPIRATION_S=7200
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
