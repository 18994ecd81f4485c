"""Rewrites of the address stage."""
