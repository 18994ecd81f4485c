"""The attributes by which one step of this stage tells a later one what to do."""

LAYOUT = "gcg.layout"  # Which thread holds which elements of a tile: see layout/attribute.py.
ASYNC = "gcg.async"  # On a write of a tile: copy it by cp.async. On a contraction: leave it running.
CHAINED = "gcg.chained"  # On a contraction of attention: "scores" or "sums".
EARLY = "gcg.early"  # On a tile: give it a layout, so that it is computed here and not where it is used.
EPILOGUE = "gcg.epilogue"  # On a write of accumulators that goes through shared memory: "staged" or "tma".
OPAQUE = "gcg.opaque"  # On a write of accumulators whose true layout only the matrix unit knows.
ORDERED = "gcg.ordered"  # On a shared allocation: its accesses have their barriers already.
SORTED = "gcg.sorted"  # On a count of the keys under each query: sort them. Its layout is the result's.
THREADS = "gcg.threads"  # On an scf.if that parts the warps: how many threads take each side.
