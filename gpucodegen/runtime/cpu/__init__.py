"""This machine's processor.

host.py asks LLVM what it is, and jit.py compiles and links for it; the emulator and the reference use both.
For the `cpu` target, object_file.py links kernel.o and device.py runs its workgroups on threads.
"""
