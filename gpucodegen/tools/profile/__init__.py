"""Counts what kernels ask of the chip, from a few workgroups on the emulator. It also estimates times.

folder.py takes each dispatch at its default sizes (default_sizes.py). sampling.py runs a few workgroups,
recorder.py groups their accesses into requests, and tally.py adds up those requests' sectors (sectors.py)
and bank conflicts (banks.py). results.py is the format of profile.json, and table.py prints it.
"""
