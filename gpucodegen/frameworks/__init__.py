"""Legalisation: from the frameworks' dialects to linalg. read.py is the way in.

jax.py and torch.py parse, with their makers' own tools, the dialects that upstream MLIR lacks. stablehlo/,
tosa.py and attention.py then lower the ops, with the help of builders/. locations.py reads the lines
that the exporters write on them.
"""
