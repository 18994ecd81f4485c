"""All that reaches into Snakemake's insides."""
