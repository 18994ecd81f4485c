"""Pipelines for a CPU."""
