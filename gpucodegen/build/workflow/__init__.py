"""The build as a Snakemake workflow."""
