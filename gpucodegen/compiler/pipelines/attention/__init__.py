"""Pipelines for flash attention."""
