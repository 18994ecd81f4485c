"""`gpucodegen diff`: comparing files, kernels and builds."""
