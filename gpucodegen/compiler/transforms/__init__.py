"""The rewrites, in a package for each stage, whose docstring has the form of IR that it takes and leaves.

The pictures in the docstrings are shortened IR, with the input on the left or above.
"""
