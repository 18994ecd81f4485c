# Hopper: H100 SXM.
format: 1
name: sm_90
vendor: nvidia
chip: sm_90a
features: +ptx86
warp_size: 32
compute_units: 132
max_threads: 1024
max_shared_bytes: 232448  # 227 KiB
max_registers: 255
max_grid: [2147483647, 65535, 65535]
matrix_units: [wgmma, mma_sync, mma_sync_fp8, wmma, tf32]
has_async_copy: true
unit:
  partitions: 4
  warps: 16
  registers: 512
  register_step: 8
  workgroups: 32
  shared_bytes: 233472  # 228 KiB
  shared_step: 128
  reserved_shared_bytes: 1024
  banks: nvidia
  sector_bytes: 32
peak:
  card: H100 SXM
  gigabytes_per_second: 3350
  f32: 67
  f64: 34
  tf32: 495
  f16: 989
  f8: 1979
  i8: 1979
