"""Rewrites of the bufferize stage."""
