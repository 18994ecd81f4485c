"""Rewrites of the spirv stage."""
