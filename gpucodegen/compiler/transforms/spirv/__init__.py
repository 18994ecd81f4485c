"""The spirv stage: legalisation, and then conversion to the spirv dialect.

Takes what the address stage leaves. Leaves one spirv.module, with an entry point for each kernel. It computes
on booleans and on scalars of 32 and 64 bits, or on cooperative matrices, and each buffer is an array of
32-bit words.
"""
