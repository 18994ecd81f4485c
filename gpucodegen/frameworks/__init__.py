"""Files in dialects that upstream MLIR lacks, read by their makers' own tools."""
