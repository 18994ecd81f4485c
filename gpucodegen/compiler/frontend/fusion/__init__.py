"""Fusion: deciding which tensors reach memory, and so which dispatches there are."""
