"""The labels that import itself tests for. A label ends a dispatch's name, which users store."""

ATTENTION = "attention"
ATTENTION_BOUNDS = "attention_bounds"  # Tests whether attention may skip the keys under a finite mask.
BOUNDS_CHECK = "check"  # Tests the indices that the next dispatch gathers by.
COMBINE = "combine"  # Joins the partial results of the dispatch before it.
RESCORED = "attention_gradient"  # Computes attention's scores again.
SCAN = "block_scan"  # Of blocks that a workgroup takes whole.
SORT = "sort"  # Likewise.
TRANSPOSED = "turned"  # A convolution's operand, with its channels last.
VIEW = "view"  # Cuts a chain of reshapes and transposes, whose indices would cost more than a copy.

ALL_PAIRS = (SCAN, SORT)  # Their formulas relate each element of a block to every other.
HELPERS = (ATTENTION_BOUNDS, BOUNDS_CHECK, TRANSPOSED, VIEW)  # Any of them may have a count after it.
