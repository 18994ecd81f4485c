# What `snakemake --cores N` builds. Override a key with `--config KEY=VALUE`.
# `gpucodegen build` and `gpucodegen compile` start from these values too. See docs/reference/commands.md.
format: 1

kernels: kernels
out: build

# Names from configs/targets/, or paths of your own YAML files.
targets: [sm_90, gfx942]

# The folder of tuning files; null means the configs/tuning beside this file.
tuning: null

# Edited intermediates, as <target>/<kernel>/<file>, that builds go on from. See docs/guides/inspect.md.
overrides: overrides

# Bytes of shared memory that a workgroup may use; null means all that the target has.
shared_memory_limit: null

# Pipelines that the configure stage does not try, such as [matmul_mma_sync].
skip_pipelines: []

# Dispatches that are neither merged into an equal one nor fused with a neighbour, such as [main_25_matmul].
keep_apart: []

# Whether f32 products may run on matrix units that keep only 10 bits of each operand's fraction.
allow_tf32: false

# Whether f16 and bf16 products on gfx90a may run on its faster matrix units, which take subnormals as zero.
allow_subnormal_flush: false

# Whether to compute in f32 what a kernel has in f64, and in f16 what it has in f32.
# Its arguments and results keep their types.
demote_f64_to_f32: false
demote_f32_to_f16: false

# Whether exp, log, tanh, square roots and division may be the hardware's rough ones.
# See docs/reference/input.md.
fast_math: false

# Whether a sum of products may use FMAs, which round once. See docs/reference/input.md.
fuse_multiply_add: true

# Whether attention is one dispatch that stores no scores. If null, it is on a GPU and not on a CPU.
fuse_attention: null

# Whether, on a GPU, fused attention takes a single query too, and splits the keys of a few among workgroups.
flash_decoding: true

# Whether decoding skips the keys past a length even under a finite mask, such as JAX's. A NaN or an infinity in
# a value there then no longer reaches the result.
end_at_lengths: false

# Whether, on a GPU, attention's gradients compute the scores again, so that none is stored.
recompute_scores: true

# Whether, on a GPU, work with several readers joins one of them, or is computed again by each.
multi_output_fusion: true

# Whether, on a GPU, a product with a scale for each block of k applies those to its accumulators.
fuse_block_scales: true

# Whether, on a GPU, a product of over 128 rows unpacks its integer weights itself, with no temporary.
fuse_dequantization: true

# Whether, on a GPU, the rows of a ragged product skip the matrices of the other groups.
group_products: true

# Whether, on a GPU, a workgroup scans a whole block of a row.
workgroup_scans: true

# Whether, on a GPU, a workgroup sorts a whole block of a row, and top k selects before it sorts.
workgroup_sorts: true

# Whether, on a GPU, a large convolution of up to 4 channels first copies the rows of its windows.
pack_thin_windows: true

# Whether 3 x 3 convolutions take fewer products, less exactly, by Winograd's method.
winograd: false

# Threads in a workgroup, and iterations for each. Either sends every untuned dispatch to parallel_loops.
parallel_loops_tile_size: null
parallel_loops_unroll_factor: null

# One Snakemake job for each `stage`, or for each `kernel`, which is faster for large cold builds.
job_per: stage

# Where the results of jobs are kept for all builds; null means gpucodegen/ in the user's cache folder.
cache: null
cache_limit: 5GB

# What one job may use: seconds, and memory.
time_limit: 600
memory_limit: 8GB
