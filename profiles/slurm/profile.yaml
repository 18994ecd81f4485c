# `snakemake --profile profiles/slurm`, on top of profiles/default. See docs/guides/build.md.

executor: slurm
jobs: 32

# A submission compiles this many pairs of a kernel and a target, on warm workers.
group-components: {kernels: 50}

# Snakemake runs as many of a submission's jobs at once as fit in this, and asks for a core for each: four.
resources: {mem_mb: 4000}
default-resources:
  mem_mb: 1000
  runtime: 1
  disk_mb: 0

# A submission that holds one bad kernel counts as failed, and Snakemake would remove all the others' files.
keep-incomplete: true
latency-wait: 60

# squeue works on clusters that keep no accounts too.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
