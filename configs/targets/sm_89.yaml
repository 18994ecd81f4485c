# Ada: GeForce RTX 4090.
format: 1
name: sm_89
vendor: nvidia
chip: sm_89
features: +ptx86
warp_size: 32
compute_units: 128
max_threads: 1024
max_shared_bytes: 101376  # 99 KiB
max_registers: 255
max_grid: [2147483647, 65535, 65535]
matrix_units: [mma_sync, mma_sync_fp8, wmma, tf32]
has_async_copy: true
unit:
  partitions: 4
  warps: 12
  registers: 512
  register_step: 8
  workgroups: 24
  shared_bytes: 102400  # 100 KiB
  shared_step: 128
  reserved_shared_bytes: 1024
  banks: nvidia
  sector_bytes: 32
peak:
  card: GeForce RTX 4090
  gigabytes_per_second: 1008
  f32: 82.6
  f64: 1.29
  tf32: 82.6
  f16: 165
  f8: 330
  i8: 661
