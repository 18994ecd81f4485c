"""Pipelines for convolution and pooling."""
