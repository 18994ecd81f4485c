# Blackwell: GeForce RTX 5090.
format: 1
name: sm_120
vendor: nvidia
chip: sm_120
features: +ptx87
warp_size: 32
compute_units: 170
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
  card: GeForce RTX 5090
  gigabytes_per_second: 1792
  f32: 105
  f64: 1.64
  tf32: 105
  f16: 210
  f8: 419
  i8: 838
