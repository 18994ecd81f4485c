"""Runs the files from 0-import.mlir to 6-address.mlir as they stand, op by op in NumPy.

It shares no code with the compiler and lowers nothing, so what it finds in a file is that file's own.

device.py takes a launch. program.py decodes each op once, by its entry in ops/, and runs the result for all
the threads of a workgroup in step (workgroup.py), on buffers (memory.py) that races.py watches.
"""
