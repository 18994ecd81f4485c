# Written by `gpucodegen tune`, which ranked by counters, not by time.
format: 1
kernels:
  attention/jax_causal_bf16:
    sm_90:
      main_0_attention: {stages: 1}
