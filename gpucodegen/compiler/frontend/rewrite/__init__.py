"""Rewrites of the graph that make a computation parallel, or fit for the matrix units."""
