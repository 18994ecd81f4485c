"""One thread's share of an op on whole tiles: its loads, stores, arithmetic and reductions."""
