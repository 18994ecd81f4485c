"""The lowering of each ATen op. Importing this fills the registry. What is not here is decomposed first."""

from gpucodegen.jit.torch.lowering.ops import (  # noqa: F401
    attention,
    attention_gradients,
    convolution,
    creation,
    dropout,
    elementwise,
    gathers,
    normalization,
    pooling,
    products,
    reductions,
    scatters,
    sorts,
    views,
)
