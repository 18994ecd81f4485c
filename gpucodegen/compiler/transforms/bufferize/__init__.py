"""The bufferize stage: tensors become memrefs, in global, shared or private memory.

Takes functions on tensors, whose results are their outputs updated in place. Leaves functions that return
nothing, and access views of their arguments and of allocations at their start. Loops and vectors are as they
were. A dispatch with a user's schedule keeps its allocations where they stand.
"""
