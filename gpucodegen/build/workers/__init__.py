"""The processes that run stages, so that an abort in MLIR or LLVM costs one job."""
