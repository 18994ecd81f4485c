"""Pipelines for contractions."""
