"""The data that stages, builds and runtimes exchange. Imports no MLIR."""
