"""Helpers for reading, building and printing MLIR."""
