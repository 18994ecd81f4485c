"""The ways to extend a program. Each step takes a builder and a tensor, and defines more tensors from it."""
