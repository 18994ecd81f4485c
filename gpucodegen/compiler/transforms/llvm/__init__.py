"""Rewrites of the llvm stage."""
