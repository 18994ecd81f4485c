"""Sets our matmuls' main loops beside Triton's and IREE's. See docs/reference/measurements.md."""
