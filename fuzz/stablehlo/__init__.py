"""The steps of StableHLO programs, over every element type and attribute. XLA is their oracle."""
