"""Finds the compiler's bugs with random, well-defined programs. See docs/fuzzing.md."""
