"""What a stage is told besides its input files."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from gpucodegen.formats.target import Target

PipelineName = Literal[
    "winograd",
    "tile_and_fuse",
    "matmul_wgmma",
    "matmul_mma_sync",
    "matmul_wmma",
    "vector_distribute",
    "matmul_simt",
    "scan",
    "sort",
    "warp_reduction",
    "pack_unpack",
    "transpose",
    "vectorize",
    "parallel_loops",
    "distribute",
    "base",
    "transform_dialect",
    "default",
    "cpu_attention",
    "cpu_mmt4d",
    "cpu_matvec",
    "cpu_transpose",
    "cpu_vectorize",
    "cpu_scalar",
]


class Options(BaseModel):
    """The choices that change the generated code."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    shared_memory_limit: NonNegativeInt | None = Field(
        None, description="Bytes that a workgroup may use, if fewer than the target's"
    )
    skip_pipelines: tuple[PipelineName, ...] = Field(
        (), description="Pipelines not to try; base is always tried last"
    )
    keep_apart: tuple[str, ...] = Field((), description="Dispatches not to merge or fuse with others")
    allow_tf32: bool = Field(False, description="Whether matrix units may drop 13 bits of an f32 operand")
    allow_subnormal_flush: bool = Field(False, description="Whether gfx90a may take 16-bit subnormals as 0")
    fuse_attention: bool | None = Field(
        None, description="Whether attention is one dispatch that stores no scores; if unset, it is on a GPU"
    )
    flash_decoding: bool = Field(
        True,
        description="Whether fused attention takes a single query, and splits the keys of a few; on a GPU",
    )
    end_at_lengths: bool = Field(
        False, description="Whether decoding skips the keys past a length, even if their mask is finite"
    )
    recompute_scores: bool = Field(
        True, description="Whether attention's gradients compute the scores again, and store none; on a GPU"
    )
    multi_output_fusion: bool = Field(
        True, description="Whether work with several readers is fused, or computed again by each; on a GPU"
    )
    fuse_block_scales: bool = Field(
        True, description="Whether a product with a scale for each block of k is one dispatch; on a GPU"
    )
    fuse_dequantization: bool = Field(
        True, description="Whether a product of over 128 rows unpacks its integer weights itself; on a GPU"
    )
    group_products: bool = Field(
        True, description="Whether the rows of a ragged product skip the other groups' matrices; on a GPU"
    )
    workgroup_scans: bool = Field(True, description="Whether workgroups scan whole blocks of a row; on a GPU")
    workgroup_sorts: bool = Field(
        True, description="Whether workgroups sort whole blocks of a row, and top k selects first; on a GPU"
    )
    pack_thin_windows: bool = Field(
        True, description="Whether a convolution of a few channels copies rows of its windows first; on a GPU"
    )
    winograd: bool = Field(False, description="Whether 3 x 3 convolutions take fewer products, less exactly")
    demote_f64_to_f32: bool = Field(False, description="Whether to compute in f32 what the source has in f64")
    demote_f32_to_f16: bool = Field(False, description="Whether to compute in f16 what the source has in f32")
    fast_math: bool = Field(False, description="Whether f32 math and division may be rougher, and faster")
    fuse_multiply_add: bool = Field(True, description="Whether a sum of products may use FMAs")
    parallel_loops_tile_size: PositiveInt | None = Field(
        None, description="Threads in a workgroup; sends every untuned dispatch to parallel_loops"
    )
    parallel_loops_unroll_factor: PositiveInt | None = Field(
        None, description="Iterations for each thread; sends every untuned dispatch to parallel_loops"
    )

    def suited_to(self, target: Target) -> "Options":
        """With the target's defaults, and without what it cannot do. Both a stage and its key see these."""
        if target.traits.processor == "gpu":
            return self.model_copy(update={"fuse_attention": self.fuse_attention is not False})
        unset = {
            "parallel_loops_tile_size": None,
            "parallel_loops_unroll_factor": None,
            "flash_decoding": False,
            "recompute_scores": False,
            "multi_output_fusion": False,
            "pack_thin_windows": False,
            "fuse_block_scales": False,
            "fuse_dequantization": False,
            "group_products": False,
            "workgroup_scans": False,
            "workgroup_sorts": False,
        }
        return self.model_copy(update={"fuse_attention": bool(self.fuse_attention), **unset})

    def applied_to(self, target: Target) -> Target:
        """The target, with only the shared memory and the matrix units that may be used."""
        limit = target.max_shared_bytes if self.shared_memory_limit is None else self.shared_memory_limit
        units = tuple(unit for unit in target.matrix_units if unit != "tf32" or self.allow_tf32)
        return target.model_copy(
            update={"max_shared_bytes": min(limit, target.max_shared_bytes), "matrix_units": units}
        )
