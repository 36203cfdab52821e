#!/bin/bash
# A sweep on one node. Its arguments go to `depool-stats sweep`, which must be on PATH:
#
#   sbatch runners/slurm-node.sbatch E-DAIC MODMA --config runners/paper.toml --out crossval
#
# A job that is pre-empted is queued again, and resumes. After a time limit, submit it again.
#SBATCH --job-name=depool-stats
#SBATCH --nodes=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60

exec depool-stats sweep --workers "$SLURM_CPUS_PER_TASK" "$@"
