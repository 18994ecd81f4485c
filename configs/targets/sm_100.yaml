# Blackwell: B200, on mma.sync.
format: 1
name: sm_100
vendor: nvidia
chip: sm_100
features: +ptx86
warp_size: 32
compute_units: 148
max_threads: 1024
max_shared_bytes: 232448  # 227 KiB
max_registers: 255
max_grid: [2147483647, 65535, 65535]
matrix_units: [mma_sync, mma_sync_fp8, wmma, tf32]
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
peak:  # The matrix rates are for mma.sync, taken as a quarter of those stated for tcgen05.
  card: B200
  gigabytes_per_second: 8000
  f32: 75
  f64: 37
  tf32: 275
  f16: 560
  i8: 1125
