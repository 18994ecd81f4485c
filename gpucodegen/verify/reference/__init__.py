"""The source function on the CPU, by upstream MLIR's lowering to loops.

function.py drives it: lowering/ prepares the function, error/ adds a variance to each float, and lowering/
compiles it. roles.py finds what each argument is used for, so that its inputs can be a fair test. ops.py and
generics.py read and build IR, so that the compiler's own helpers are not needed. watching.py pauses a run, to
show a tensor or to leave a product to NumPy.
"""
