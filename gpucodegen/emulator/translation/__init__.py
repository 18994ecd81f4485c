"""From a kernel's LLVM IR to host code for one thread."""
