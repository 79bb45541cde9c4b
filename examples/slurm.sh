#!/usr/bin/env bash
# A sweep on a Slurm allocation. UNTESTED: it has never run under Slurm.
# From a folder on lasting storage, with tunery on PATH:   sbatch slurm.sh sweep.yaml
#SBATCH --nodes=2 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=2 --mem=64G --time=2:00:00
#SBATCH --requeue --open-mode=append --signal=B:USR1@180
set -euo pipefail

out="$SLURM_SUBMIT_DIR/tunery-runs/slurm-$SLURM_JOB_ID" # a requeued job keeps its id, and so resumes
head=$(hostname)
address="$head:$((20000 + SLURM_JOB_ID % 10000))"

# Other users can reach these nodes.
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
# Unless its home holds this file, Ray's head asks cloud metadata addresses which cloud it is on.
ray_home=$(mktemp -d)
echo '{}' >"$ray_home/ray_bootstrap_config.yaml"

# Left to itself, Ray would count the whole machine and not the allocation.
bytes=$((SLURM_MEM_PER_NODE * 1024 * 1024))
limits=(--num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}")
limits+=(--memory=$((bytes * 7 / 10)) --object-store-memory=$((bytes / 5)))

HOME=$ray_home ray start --head --port="${address##*:}" --include-dashboard=false --temp-dir="$ray_home" "${limits[@]}"
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  srun --exclude="$SLURMD_NODENAME" --nodes="$others" --ntasks="$others" \
    ray start --address="$address" --block "${limits[@]}" &
fi

tunery run "$1" --address "$address" --out "$out" &
sweep=$!
# Three minutes before the time limit: stop with an ensemble of what has finished, and queue up again.
trap 'kill -TERM $sweep; wait $sweep || true; scontrol requeue "$SLURM_JOB_ID"; exit' USR1
wait $sweep
