"""Pipelines for reductions along rows, such as softmax and the norms."""
