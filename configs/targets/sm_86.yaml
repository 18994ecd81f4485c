# Ampere: GeForce RTX 3090.
format: 1
name: sm_86
vendor: nvidia
chip: sm_86
features: +ptx86
warp_size: 32
compute_units: 82
max_threads: 1024
max_shared_bytes: 101376  # 99 KiB
max_registers: 255
max_grid: [2147483647, 65535, 65535]
matrix_units: [mma_sync, wmma, tf32]
has_async_copy: true
unit:
  partitions: 4
  warps: 12
  registers: 512
  register_step: 8
  workgroups: 16
  shared_bytes: 102400  # 100 KiB
  shared_step: 128
  reserved_shared_bytes: 1024
  banks: nvidia
  sector_bytes: 32
peak:
  card: GeForce RTX 3090
  gigabytes_per_second: 936
  f32: 35.6
  f64: 0.56
  tf32: 35.6
  f16: 71
  i8: 284
