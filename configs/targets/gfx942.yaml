# CDNA 3: Instinct MI300X.
format: 1
name: gfx942
vendor: amd
chip: gfx942
warp_size: 64
compute_units: 304
max_threads: 1024
max_shared_bytes: 65536  # 64 KiB
max_registers: 512  # 256 vector and 256 accumulation registers
max_grid: [2147483647, 65535, 65535]
max_threads_per_axis: 4294967295
matrix_units: [mfma, mfma_cdna3, tf32]
chiplets: 8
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
  card: Instinct MI300X
  gigabytes_per_second: 5300
  f32: 163
  f64: 82
  tf32: 654
  f16: 1307
  f8: 2615
  i8: 2615
