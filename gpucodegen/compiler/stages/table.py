"""What each stage reads, writes and depends on. Imports no MLIR and no stage."""

from dataclasses import dataclass
from typing import Literal

from gpucodegen.formats.beside import BESIDE

# The name under which the first stage gets the kernel's text, and under which its folder keeps a copy.
SOURCE = "source.mlir"
LOCATIONS = "locations.json"
LAUNCH = "launch.json"
HEADER = "kernel.h"


@dataclass(frozen=True)
class Stage:
    """`run(job)` in <module>.py beside this file, and all that its result may depend on besides code."""

    module: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    uses_target: bool = False
    uses_tuning: bool = False
    options: tuple[str, ...] = ()
    program: Literal["ptxas", "linker"] | None = None
    optional_inputs: tuple[str, ...] = ()  # Files beside the source. Those that exist are copied.
    side_files: str | None = None  # A glob for outputs whose number and names depend on the kernel.

    @property
    def name(self) -> str:
        return self.module.removesuffix("_")


COMMON = (
    Stage(
        "import_",
        (SOURCE,),
        (SOURCE, "0-import.mlir", LOCATIONS),
        options=(
            "fuse_attention",
            "flash_decoding",
            "end_at_lengths",
            "recompute_scores",
            "multi_output_fusion",
            "fuse_block_scales",
            "fuse_dequantization",
            "group_products",
            "workgroup_scans",
            "workgroup_sorts",
            "pack_thin_windows",
            "winograd",
            "demote_f64_to_f32",
            "demote_f32_to_f16",
        ),
        optional_inputs=BESIDE,
        side_files="constants/*.bin",
    ),
    Stage(
        "configure",
        ("0-import.mlir",),
        ("1-configure.mlir",),
        uses_target=True,
        uses_tuning=True,
        options=(
            "shared_memory_limit",
            "skip_pipelines",
            "keep_apart",
            "allow_tf32",
            "parallel_loops_tile_size",
            "parallel_loops_unroll_factor",
        ),
    ),
    Stage("tile", ("1-configure.mlir",), ("2-tile.mlir",)),
    Stage("vectorize", ("2-tile.mlir",), ("3-vectorize.mlir",)),
    Stage("bufferize", ("3-vectorize.mlir",), ("4-bufferize.mlir",)),
    Stage("distribute", ("4-bufferize.mlir",), ("5-distribute.mlir",), uses_target=True),
    Stage(
        "address",
        ("5-distribute.mlir",),
        ("6-address.mlir",),
        uses_target=True,
        options=("shared_memory_limit",),
    ),
)
_LLVM = (
    Stage(
        "llvm",
        ("6-address.mlir",),
        ("7-llvm.mlir",),
        uses_target=True,
        options=("fast_math", "fuse_multiply_add", "allow_subnormal_flush"),
    ),
    Stage("optimize", ("7-llvm.mlir",), ("kernel.ll",), uses_target=True),
)

# Each vendor's stages, in order. launch.json comes last, so a folder that has it is complete.
STAGES: dict[str, tuple[Stage, ...]] = {
    "nvidia": (
        *COMMON,
        *_LLVM,
        Stage("ptx", ("kernel.ll",), ("kernel.ptx",), uses_target=True),
        Stage("cubin", ("kernel.ptx",), ("kernel.cubin", "ptxas.log"), uses_target=True, program="ptxas"),
        Stage("launch", ("7-llvm.mlir", "ptxas.log", LOCATIONS), (HEADER, LAUNCH), uses_target=True),
    ),
    "cpu": (
        *COMMON,
        *_LLVM,
        Stage("native", ("kernel.ll",), ("kernel.s", "kernel.o"), uses_target=True),
        Stage(
            "launch", ("7-llvm.mlir", "kernel.ll", "kernel.o", LOCATIONS), (HEADER, LAUNCH), uses_target=True
        ),
    ),
    "amd": (
        *COMMON,
        *_LLVM,
        Stage("amdgcn", ("kernel.ll",), ("kernel.s", "kernel.o"), uses_target=True),
        Stage("hsaco", ("kernel.o",), ("kernel.hsaco",), uses_target=True, program="linker"),
        Stage("launch", ("7-llvm.mlir", "kernel.s", LOCATIONS), (HEADER, LAUNCH), uses_target=True),
    ),
    "vulkan": (
        *COMMON,
        Stage(
            "spirv",
            ("6-address.mlir",),
            ("7-spirv.mlir",),
            uses_target=True,
            options=("fast_math", "fuse_multiply_add"),
        ),
        Stage("spv", ("7-spirv.mlir",), ("kernel.spv",)),
        Stage("launch", ("7-spirv.mlir", "kernel.spv", LOCATIONS), (HEADER, LAUNCH), uses_target=True),
    ),
}

EVERY_STAGE = tuple(dict.fromkeys(stage for stages in STAGES.values() for stage in stages))
BUILT_FILES = frozenset(name for stage in EVERY_STAGE for name in stage.outputs)


def stage_named(name: str, vendor: str) -> Stage:
    return {stage.name: stage for stage in STAGES[vendor]}[name]
