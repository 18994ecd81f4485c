# Other configurations for sm_90, which the bundle checks and times beside the default ones.
# kernel -> label -> dispatch -> tuning, with the keys of docs/reference/formats.md.
llm_linear/4096x4096x4096:
  no_cluster: {main_0_matmul: {cluster: [1, 1]}}
  cluster_across: {main_0_matmul: {cluster: [1, 2], workgroup_tile: [128, 256]}}
  not_persistent: {main_0_matmul: {persistent: false}}
llm_linear/8192x28672x4096:
  no_cluster: {main_0_matmul: {cluster: [1, 1]}}
llm_linear/2048x6144x4096:
  no_cluster: {main_0_matmul: {cluster: [1, 1]}}
  square: {main_0_matmul: {workgroup_tile: [128, 128]}}
llm_linear/512x1536x7168:
  no_cluster: {main_0_matmul: {cluster: [1, 1]}}
  square: {main_0_matmul: {workgroup_tile: [128, 128]}}
llm_linear/256x12288x7168:
  no_cluster: {main_0_matmul: {cluster: [1, 1]}}
  wide: {main_0_matmul: {workgroup_tile: [128, 256]}}
llm_linear/16x8192x8192:
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
llm_linear/1x4096x4096:
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
  warp_reduction: {main_0_matmul: {pipeline: warp_reduction}}
llm_linear/1x1280x8192:
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
  warp_reduction: {main_0_matmul: {pipeline: warp_reduction}}
llm_prefill/1x32over8x128_4096:
  no_ping_pong: {main_0_attention: {ping_pong: false}}
  no_overlap: {main_0_attention: {overlaps_softmax: false}}
  not_persistent: {main_0_attention: {persistent: false}}
  in_order: {main_0_attention: {reordering: none}}
  held_queries: {main_0_attention: {holds_queries: true}}
  simplest: {main_0_attention: {overlaps_softmax: false, persistent: false, holds_queries: true, reordering: none}}
llm_prefill/16x32over8x128_512:
  not_persistent: {main_0_attention: {persistent: false}}
  one_warpgroup: {main_0_attention: {workgroup_tile: [1, 1, 64, 128]}}
llm_prefill/1x32over8x64_8192:
  no_ping_pong: {main_0_attention: {ping_pong: false}}
  no_overlap: {main_0_attention: {overlaps_softmax: false}}
llm_prefill/1x16over8x256_4096:
  no_overlap: {main_0_attention: {overlaps_softmax: false}}
  mma_sync: {main_0_attention: {instruction: mma_sync_m16n8k16_f32}}
matmul/square_4096_bf16:
  tall: {main_0_matmul: {workgroup_tile: [256, 128]}}
  all_slabs: {main_0_matmul: {slabs: 4}}
  direct: {main_0_matmul: {epilogue: direct}}
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
matmul/square_4096_f16:
  wmma: {main_0_matmul: {pipeline: matmul_wmma}}
matmul/square_8192_bf16:
  tall: {main_0_matmul: {workgroup_tile: [256, 128]}}
  by_rows: {main_0_matmul: {reordering: none}}
matmul/bias_gelu_bf16:
  tall: {main_0_matmul: {workgroup_tile: [256, 128]}}
  all_slabs: {main_0_matmul: {slabs: 4}}
matmul/skinny_bf16:
  narrow: {main_0_matmul: {workgroup_tile: [64, 64]}}
  long_steps: {main_0_matmul: {serial_tiles: [[128]]}}
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
matmul/batched_bf16:
  square: {main_0_batch_matmul: {workgroup_tile: [1, 128, 128]}}
  all_slabs: {main_0_batch_matmul: {slabs: 4}}
matmul/unaligned_bf16:
  wide: {main_2_matmul: {workgroup_tile: [128, 256]}}
  square: {main_2_matmul: {workgroup_tile: [128, 128]}}
matmul/square_4096_fp8:
  long_steps: {main_0_matmul: {serial_tiles: [[256]]}}
  wide: {main_0_matmul: {workgroup_tile: [64, 256], warps: [1, 2]}}
matmul/square_4096_i8:
  tall: {main_0_matmul: {workgroup_tile: [256, 128]}}
  mma_sync: {main_0_matmul: {pipeline: matmul_mma_sync}}
matmul/square_4096_f32:
  long_steps: {main_0_matmul: {serial_tiles: [[32]], stages: 3}}
  short_steps: {main_0_matmul: {serial_tiles: [[8]]}}
  narrow: {main_0_matmul: {workgroup_tile: [64, 128], warps: [2, 2]}}
matmul/qkv_bf16:  # A product with an entry is not fused with others.
  apart: {main_0_matmul: {pipeline: matmul_wgmma}, main_1_matmul: {pipeline: matmul_wgmma}}
attention/torch_sdpa_bf16:
  short_steps: {main_0_attention: {serial_tiles: [[64, 128]]}}
  no_ping_pong: {main_0_attention: {ping_pong: false}}
  mma_sync: {main_0_attention: {instruction: mma_sync_m16n8k16_f32}}
attention/torch_sdpa_causal_bf16:
  short_steps: {main_0_attention: {serial_tiles: [[64, 128]]}}
convolution/resnet_3x3_f16:
  tall: {main_0_conv_2d_nhwc_fhwc: {workgroup_tile: [256, 128]}}
  mma_sync: {main_0_conv_2d_nhwc_fhwc: {instruction: mma_sync_m16n8k16_f32}}
convolution/resnet_3x3_stage1_f16:
  tall: {main_0_conv_2d_nhwc_fhwc: {workgroup_tile: [256, 64]}}
