"""Times work on a GPU.

sampling.py     the method, which the bundle also uses, with PyTorch's events
stopwatch.py    applies it to one built folder, with the driver's events
candidates.py   runs a stopwatch in a process of its own for each candidate of `tune`
results.py      the file that the times are kept in
"""
