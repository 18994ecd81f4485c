"""Autotuning: searches for a better configuration of each dispatch, and writes it where builds find it.

Start with tuner.py. It runs search.py over the moves in neighbours.py, scored by one of judges.py.
"""
