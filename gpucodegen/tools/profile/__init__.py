"""Counts what kernels ask of the chip, from a few workgroups on the emulator. Nothing here is a time."""
