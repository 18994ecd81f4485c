"""Distribution on a CPU, where a workgroup is one thread with vector registers."""
