"""`gpucodegen steps` and `opt`: running a stage step by step, or one step alone."""
