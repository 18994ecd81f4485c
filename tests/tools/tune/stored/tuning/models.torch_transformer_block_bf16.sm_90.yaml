# Written by `gpucodegen tune`, which ranked by counters, not by time.
format: 1
kernels:
  models/torch_transformer_block_bf16:
    sm_90:
      main_2_attention: {stages: 1}
      main_6_reduce: {threads: 64}
      main_7_matmul: {pipeline: matmul_mma_sync}
