"""Rewrites of the vectorize stage."""
