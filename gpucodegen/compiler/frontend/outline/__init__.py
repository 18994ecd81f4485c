"""Outlining: each kernel becomes a function of linalg ops, and the rest the launch plan."""
