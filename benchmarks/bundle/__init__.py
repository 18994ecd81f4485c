"""What runs inside a bundle. Needs only NumPy, PyTorch and the runtime.

main.py hands each kernel to schedule.py, which gives it a process (process.py). There trial.py checks each
build (builds.py, exact.py, accuracy.py), and times it beside PyTorch (peers.py, timing.py) for report.py.
networks.py has the references of all that is exported from PyTorch.
"""
