#!/bin/bash
# A sweep on several nodes, each of which has depool-stats on PATH. Only the first node reads the
# corpora and writes results. The arguments go to `depool-stats sweep`:
#
#   sbatch runners/slurm-cluster.sbatch E-DAIC MODMA --config runners/paper.toml --out crossval
#
# Nodes talk over the cluster's network, with a token but no encryption.
#SBATCH --job-name=depool-stats
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
set -euo pipefail

RAY_AUTH_TOKEN=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address="${nodes[0]}:$((20000 + SLURM_JOB_ID % 10000))"

node() {
  srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    depool-stats node "${@:2}" --cpus "$SLURM_CPUS_PER_TASK" &
}
node "${nodes[0]}" --head "$address"
for name in "${nodes[@]:1}"; do node "$name" "$address"; done

# Slurm ends the nodes when this ends.
exec depool-stats sweep --ray-address "$address" "$@"
