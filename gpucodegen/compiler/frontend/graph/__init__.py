"""The graph of tensors that import works on. Each tensor is a formula for one of its elements."""
