#!/bin/sh
# A head that Slurm starts again on any node: sbatch head.sbatch tune.yaml ~/mirrors/sweep
# Further arguments go to `ratchet run`, such as --cluster slurm.yaml for workers in jobs of their own.
#SBATCH --job-name=ratchet-head
#SBATCH --requeue
#SBATCH --open-mode=append

file=$1 mirror=$2
shift 2
# Each start takes a new folder on the node's own disk, which the head restores from the mirror.
exec ratchet run "$file" --dir "$(mktemp -d)" --mirror "$mirror" "$@"
