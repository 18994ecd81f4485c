"""The vectorize stage: linalg ops become vector ops, with masks in place of edges and branches.

Takes tiled ops that each have a `gcg.tile`. Leaves the same loops, with vectors of a whole tile's size, such
as vector<128x256xf32>. Tensors remain only where a tile is in memory: the arguments, and shared memory.
A transfer is always `in_bounds`, has a mask where a tile may fall short, and reads zeros where that is off.
A scalar pipeline has no steps here, and keeps its linalg ops.
"""
