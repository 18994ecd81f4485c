"""The IR of import: a graph of tensors, each a formula for one of its elements. Start with scalars.py.

Node      a tensor                                  y[i, j] = exp(x[j, i])
Scalar    a formula; a *part* is a subexpression    exp(x[j, i])
Kernel    fused formulas that share their loops; outlined, it is a dispatch
Segment   the work between two of the host's loops or branches
"""
