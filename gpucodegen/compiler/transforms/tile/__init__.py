"""Rewrites of the tile stage."""
