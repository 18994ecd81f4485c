"""The host: x86-64 or 64-bit Arm."""
