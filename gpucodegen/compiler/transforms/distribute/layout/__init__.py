"""The layout engine: from a workgroup's tiles to one thread's registers."""
