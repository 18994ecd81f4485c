"""Pipelines that a schedule or a routine in the source chooses."""
