"""Short ways to write the lowerings of StableHLO, TOSA and tm_tensor."""
