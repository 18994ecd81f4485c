"""From the source to scalar loops that run on this CPU.

prepare.py makes one function of static shapes, to_llvm.py lowers it, and native.py calls it. demand.py works
out the iterations that the wanted elements need, and guards.py reports what would crash. pauses.py calls
back to Python, and releases.py frees tensors. The other files each write out something that upstream cannot
lower, or would misread.
"""
