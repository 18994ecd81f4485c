# Ampere: A100.
format: 1
name: sm_80
vendor: nvidia
chip: sm_80
features: +ptx86
warp_size: 32
compute_units: 108
max_threads: 1024
max_shared_bytes: 166912  # 163 KiB
max_registers: 255
max_grid: [2147483647, 65535, 65535]
matrix_units: [mma_sync, wmma, tf32]
has_async_copy: true
unit:
  partitions: 4
  warps: 16
  registers: 512
  register_step: 8
  workgroups: 32
  shared_bytes: 167936  # 164 KiB
  shared_step: 128
  reserved_shared_bytes: 1024
  banks: nvidia
  sector_bytes: 32
peak:
  card: A100 SXM 80 GB
  gigabytes_per_second: 2039
  f32: 19.5
  f64: 9.7
  tf32: 156
  f16: 312
  i8: 624
