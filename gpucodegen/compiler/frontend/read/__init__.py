"""Reading a function into a graph of tensors, a module for each kind of op."""
