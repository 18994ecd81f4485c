"""Pipelines for elementwise work and transposes."""
