"""Finds the compiler's bugs with random, well-defined programs. See docs/internals/emulator.md."""
