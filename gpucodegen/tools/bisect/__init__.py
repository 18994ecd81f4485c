"""Running each stage's file in turn, to name the first that is wrong."""
