"""Writes kernel.h, which does in C what the runtime does with launch.json."""
