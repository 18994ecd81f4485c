"""Error analysis: how far a right kernel may be from each value of the reference."""
