"""Pipelines that write scalar code, and take what no other does."""
