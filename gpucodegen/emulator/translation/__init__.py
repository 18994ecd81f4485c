"""From a kernel's LLVM IR to host code for one thread.

source.py picks the kernel out of kernel.ll. translate.py takes it line by line (syntax.py), and hands each
instruction that the host lacks to one of the other files, which write its replacement with writer.py.
"""
