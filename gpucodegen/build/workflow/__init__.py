"""The build as a Snakemake workflow. `rules.Build` is what the Snakefile and its rules call."""
