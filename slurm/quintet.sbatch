#!/usr/bin/env bash
# Solves one problem file, with one rank per GPU:
#
#     sbatch slurm/quintet.sbatch problems.h5 results.h5 [flags of quintet run]
#
# Flags of sbatch override the lines below, as in: sbatch --ntasks=8 --time=4:00:00 slurm/quintet.sbatch ...
# Submit from the checkout, or export QUINTET as the path of the program.
#
#SBATCH --job-name=quintet
#SBATCH --ntasks=2
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
#SBATCH --output=quintet-%j.log
set -euo pipefail

if [[ $# -lt 2 ]]; then
    echo "usage: sbatch quintet.sbatch IN OUT [flags of quintet run]" >&2
    exit 2
fi

# Load here the modules that quintet was built with, such as: module load openmpi hdf5 openblas cuda

# --device gpu makes a missing GPU an error, not an hour on CPUs. A later --device overrides it.
# Since Slurm 22.05, srun does not always inherit --cpus-per-task.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    "${QUINTET:-build/quintet}" run "$1" -o "$2" --device gpu "${@:3}"
