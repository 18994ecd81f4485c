"""Rewrites of the distribute stage."""
