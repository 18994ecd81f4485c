"""Choosing to count by sorting.

    vector.multi_reduction <add>, %keys_less_than_queries      ->      the same, {gcg.sorted}

Vector distribution then never forms the pairs: see per_thread/bitonic_sort.py.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.transforms.distribute.marks import SORTED
from gpucodegen.formats.target import Target


def sort_keys(dispatch: Dispatch, _: Target) -> None:
    """Have each count of the keys under a query sort those keys, and search them."""
    for op in ops_in(dispatch.function, "vector.multi_reduction"):
        attributes.mark(op, SORTED)
