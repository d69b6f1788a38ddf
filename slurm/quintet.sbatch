#!/usr/bin/env bash
# One node, with one rank per GPU:
#
#     sbatch slurm/quintet.sbatch problems.h5 results.h5 [flags of quintet run]
#
# Two minutes before its time limit the job stops and requeues itself, and it resumes when it starts again.
# Flags of sbatch override the lines below, as in: sbatch --ntasks=8 --time=4:00:00 slurm/quintet.sbatch ...
#
#SBATCH --job-name=quintet
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --output=quintet-%j.log
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -lt 2 ]]; then
    echo "usage: sbatch quintet.sbatch IN OUT [flags of quintet run]" >&2
    exit 2
fi

# Load here the modules that quintet was built with, such as: module load openmpi hdf5 openblas gmp cuda

quintet=${QUINTET:-build/quintet} # export QUINTET to run another copy of the program

# The first start needs --force or --resume if OUT exists, as any run does.
resume=()
((${SLURM_RESTART_COUNT:-0} == 0)) || resume=(--resume)

# Slurm does not requeue a pre-empted job that fails within its grace time, as a run that was cut short may.
is_pre_empted() { [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --Format=PreemptTime) == *[0-9]* ]]; }

# --gpus-per-task is only to count the GPUs. If srun saw it, it would hide from each rank the others' GPUs,
# which NCCL needs to see. --gpu-bind=none is no cure: Slurm 22.05 then drops CUDA_VISIBLE_DEVICES.
unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_TRES_BIND

# --device gpu makes a missing GPU an error, not an hour on CPUs. A later --device overrides it.
# --wait ends the other ranks if one dies; --kill-on-bad-exit would also turn exit code 75 into a kill's.
code=0
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=20 \
    "$quintet" run "$1" -o "$2" --device gpu "${@:3}" "${resume[@]}" || code=$?
if ((code == 75)) || { ((code != 0)) && is_pre_empted; }; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $code
