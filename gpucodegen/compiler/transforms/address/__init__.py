"""The address stage: address arithmetic becomes explicit, narrow and hoisted, and shared memory is laid out.

Takes the program of one thread, with a `gcg.launch`, that accesses views of arguments and static allocations.
Leaves buffers of one dimension, no views, and one index for each access, which arith ops compute. Each shared
allocation has a `gcg.offset`, and `gcg.launch` has `shared_bytes` and a grid that the target can launch.
"""
