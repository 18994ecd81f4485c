"""Shared memory: its allocation, its swizzles and padding, its barriers, and TMA's way into it."""
