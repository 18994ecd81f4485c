"""From a source to binaries: the stages, and all that they are made of."""
