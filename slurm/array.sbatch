#!/usr/bin/env bash
# One shard per task of a job array, on one GPU each. slurm/submit-array submits it with its merge; by hand:
#
#     sbatch --array=0-7 slurm/array.sbatch 8 problems.h5 results.h5 [flags of quintet run]
#
# Task I writes results.h5.shards/I.h5, or resumes it if it exists. Two minutes before its time limit a task
# stops and requeues itself.
#
#SBATCH --job-name=quintet
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --output=quintet-%A_%a.log
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -lt 3 || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=TASKS array.sbatch SHARDS IN OUT [flags of quintet run]" >&2
    exit 2
fi

# Load here the modules that quintet was built with, such as: module load openmpi hdf5 openblas cuda

quintet=${QUINTET:-build/quintet} # export QUINTET to run another copy of the program

mkdir -p -- "$3.shards"

task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID # the last task's SLURM_JOB_ID is that of the whole array

# Slurm does not requeue a pre-empted job that fails within its grace time, as a run that was cut short may.
is_pre_empted() { [[ $(squeue --noheader --jobs="$task" --Format=PreemptTime) == *[0-9]* ]]; }

# --gpus-per-task is only to count the GPUs. If srun saw it, it would hide from each rank the others' GPUs,
# which NCCL needs to see. --gpu-bind=none is no cure: Slurm 22.05 then drops CUDA_VISIBLE_DEVICES.
unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_TRES_BIND

# --device gpu makes a missing GPU an error, not an hour on CPUs. A later --device overrides it.
# --wait ends the other ranks if one dies; --kill-on-bad-exit would also turn exit code 75 into a kill's.
code=0
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=20 \
    "$quintet" run "$2" -o "$3.shards/$SLURM_ARRAY_TASK_ID.h5" \
    --shard "$SLURM_ARRAY_TASK_ID/$1" --resume --device gpu "${@:4}" || code=$?
if ((code == 75)) || { ((code != 0)) && is_pre_empted; }; then
    scontrol requeue "$task"
fi
exit $code
