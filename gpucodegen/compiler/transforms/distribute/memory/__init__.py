"""Shared memory: its allocation, its padding and its barriers."""
