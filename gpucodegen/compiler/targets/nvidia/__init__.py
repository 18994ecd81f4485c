"""NVIDIA: NVVM, PTX and ptxas."""
