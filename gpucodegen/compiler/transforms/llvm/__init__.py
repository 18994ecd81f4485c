"""The llvm stage: legalisation, and then conversion to the llvm dialect.

Takes what the address stage leaves: flat buffers, scf, arith, math, 1-D vectors and the vendor's ops.
Leaves only llvm ops and the vendor's nvvm or rocdl, with bare pointers for buffers. The spirv stage starts
from the same form, and shares some of these files.
"""
