"""Which register of which thread holds each element of a tile. Imports no MLIR."""
