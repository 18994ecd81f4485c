# Choices that win over the heuristics, for the kernels under kernels/. See docs/reference/formats.md.
format: 1

# kernels:
#   elementwise/axpy_f64:
#     sm_90:
#       main_0_elementwise: {threads: 128}
kernels: {}
