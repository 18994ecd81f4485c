# Most Vulkan 1.1 devices, Mesa's lavapipe among them.
# docs/reference/targets.md says how to describe one more closely.
format: 1
name: vulkan
vendor: vulkan
chip: vulkan1.1
features: +float64
warp_size: 8  # Kernels are also right on a device whose subgroups are larger.
compute_units: 16
max_threads: 256
max_shared_bytes: 32768
max_registers: 128
max_grid: [65535, 65535, 65535]
