# CDNA 2: one of the two dies of an Instinct MI250X, each of which is a device.
format: 1
name: gfx90a
vendor: amd
chip: gfx90a
warp_size: 64
compute_units: 110
max_threads: 1024
max_shared_bytes: 65536  # 64 KiB
max_registers: 512  # 256 vector and 256 accumulation registers
max_grid: [2147483647, 65535, 65535]
max_threads_per_axis: 4294967295
matrix_units: [mfma]
unit:
  partitions: 4
  warps: 8
  registers: 512
  register_step: 8
  workgroups: 32
  shared_bytes: 65536  # 64 KiB
  shared_step: 512
  banks: cdna
  sector_bytes: 64
peak:
  card: Instinct MI250X, one die
  gigabytes_per_second: 1638
  f32: 48
  f64: 24
  f16: 191
  i8: 191
