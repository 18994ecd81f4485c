"""`gpucodegen compile`: one file for one target, with no Snakemake and no cache."""
