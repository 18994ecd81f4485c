# CDNA 4: Instinct MI355X.
format: 1
name: gfx950
vendor: amd
chip: gfx950
warp_size: 64
compute_units: 256
max_threads: 1024
max_shared_bytes: 163840  # 160 KiB
max_registers: 512  # 256 vector and 256 accumulation registers
max_grid: [2147483647, 65535, 65535]
max_threads_per_axis: 4294967295
matrix_units: [mfma, mfma_cdna4]
chiplets: 8
unit:
  partitions: 4
  warps: 8
  registers: 512
  register_step: 8
  workgroups: 32
  shared_bytes: 163840  # 160 KiB
  shared_step: 1280
  banks: cdna4
  sector_bytes: 64
peak:
  card: Instinct MI355X
  gigabytes_per_second: 8000
  f32: 157
  f64: 79
  f16: 2517
  f8: 5033
  i8: 5033
