"""The tile stage: tiling, fusion into the tile loops, and operand promotion.

Takes linalg ops on whole tensors, in the form of analysis/dispatch_form.py, and a `gcg.config`.
Leaves the ops on slices, inside an scf.forall over workgroups. That may hold an scf.forall over threads, and
scf.for loops over the steps of a reduction. An op that is to be vectorised has a `gcg.tile`: the full size of
each loop, which a tile at an edge falls short of. A tile in shared memory is a bufferization.alloc_tensor.
"""
