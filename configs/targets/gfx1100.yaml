# RDNA 3: Radeon RX 7900 XTX.
format: 1
name: gfx1100
vendor: amd
chip: gfx1100
features: +wavefrontsize32
warp_size: 32
compute_units: 96
max_threads: 1024
max_shared_bytes: 65536  # 64 KiB
max_registers: 256
max_grid: [2147483647, 65535, 65535]
max_threads_per_axis: 4294967295
matrix_units: [wmma_rdna3]
unit:  # A workgroup processor, which is a pair of compute units.
  partitions: 4
  warps: 16
  registers: 1536
  register_step: 24
  workgroups: 64
  shared_bytes: 131072  # 128 KiB
  shared_step: 1024
  banks: rdna3
  sector_bytes: 64
peak:
  card: Radeon RX 7900 XTX
  gigabytes_per_second: 960
  f32: 61
  f64: 0.96
  f16: 123
  i8: 123
