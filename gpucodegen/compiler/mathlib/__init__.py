"""The math functions that kernels call, written as formulas that build IR. See docs/reference/input.md."""
