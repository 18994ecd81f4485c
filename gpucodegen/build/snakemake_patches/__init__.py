"""All that changes or reads Snakemake's insides, because no public interface serves.

pyproject.toml allows only the Snakemake that these were tested with. Before it allows another, run
tests/build/test_snakemake_patches.py, which tests each patch, and that no other code reaches in.
"""
