"""Runs the files from 0-import.mlir to 6-address.mlir as they stand, op by op in NumPy.

It shares no code with the compiler and lowers nothing, so what it finds in a file is that file's own.
"""
