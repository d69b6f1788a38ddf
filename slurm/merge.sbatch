#!/usr/bin/env bash
# Joins the shards that slurm/array.sbatch has written. It needs no GPU:
#
#     sbatch --dependency=afterany:ARRAY_ID slurm/merge.sbatch results.h5 [flags of quintet merge]
#
# With afterok, one invalid problem would hold the merge back; it refuses missing shards by itself.
#
#SBATCH --job-name=quintet-merge
#SBATCH --ntasks=1
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --output=quintet-%j.log
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -lt 1 ]]; then
    echo "usage: sbatch merge.sbatch OUT [flags of quintet merge]" >&2
    exit 2
fi

# Load here the modules that quintet was built with, such as: module load openmpi hdf5 openblas cuda

exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${QUINTET:-build/quintet}" merge -o "$1" "${@:2}" -- "$1.shards"/*.h5
