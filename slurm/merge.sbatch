#!/usr/bin/env bash
# Joins the shards that slurm/array.sbatch has written. It needs no GPU:
#
#     sbatch --dependency=afterany:ARRAY_ID slurm/merge.sbatch results.h5 [flags of quintet merge]
#
# With afterok, one invalid problem would hold the merge back; it refuses missing shards by itself.
#
#SBATCH --job-name=quintet-merge
#SBATCH --nodes=1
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

quintet=${QUINTET:-build/quintet} # export QUINTET to run another copy of the program

# Slurm does not requeue a pre-empted job that fails within its grace time, as a merge that was cut short does.
is_pre_empted() { [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --Format=PreemptTime) == *[0-9]* ]]; }

code=0
srun --mpi="${SLURM_MPI_TYPE:-pmix}" "$quintet" merge -o "$1" "${@:2}" -- "$1.shards"/*.h5 || code=$?
if ((code != 0)) && is_pre_empted; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
