"""Searches for a better configuration of each dispatch, and writes it where builds find it."""
