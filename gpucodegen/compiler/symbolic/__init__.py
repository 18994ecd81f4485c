"""Integer expressions for sizes, indices and masks. Imports no MLIR."""
