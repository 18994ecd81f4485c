"""A vector.contract as the instructions of each kind of matrix unit."""
