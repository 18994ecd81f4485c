# Snakemake reads this by itself, so plain `snakemake --cores N` is the fast way.

cores: all

# Jobs are threads that hand their work to warm processes. Otherwise each starts a Snakemake of its own.
force-use-threads: true

# A job takes milliseconds, so choosing the next must take less.
scheduler: greedy
scheduler-subsample: 32

# The build keeps its own records and its own lock in the output folder.
drop-metadata: true
nolock: true
rerun-incomplete: true

# All but source-cache, for which Snakemake would insist on writing to the user's cache folder.
shared-fs-usage:
  [input-output, persistence, software-deployment, software-deployment-cache, sources, storage-local-copies]

# One bad kernel does not stop the others.
keep-going: true

quiet: [rules, host]
