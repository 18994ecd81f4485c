"""The builds whose files are edited: small kernels that between them reach every pipeline."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from re import findall
from typing import Any

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.formats.beside import SCHEDULE, path_beside
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import Files
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_KERNELS = Path(__file__).with_name("kernels")


@dataclass(frozen=True, eq=False)
class Subject:
    kernel: str
    target_name: str
    choices: dict[str, Any] = field(default_factory=dict)  # The tuning of each of its dispatches.
    options: Options = field(default_factory=Options)
    last_file: str = "6-address.mlir"  # That is edited. The interpreter is slow on long scalar code.

    @property
    def target(self) -> Target:
        return _target(self.target_name)


_target = cache(load_target)


@cache
def built(subject: Subject) -> tuple[Files, dict[str, Tuning]]:
    """Its files up to 6-address.mlir, and the tuning that they were built with."""
    path = _KERNELS / f"{subject.kernel}.mlir"
    schedule = path_beside(path, SCHEDULE)
    beside = {SCHEDULE: schedule.read_bytes()} if schedule.exists() else {}
    job = path.read_bytes(), subject.target, subject.options
    imported = compile_in_process(*job, beside=beside, until="import")["0-import.mlir"].decode()
    tuning = dict.fromkeys(findall(r"func\.func @(\w+)", imported), Tuning(**subject.choices))
    return compile_in_process(*job, tuning=tuning, beside=beside, until="address"), tuning


def _tiles(rows: int, columns: int, step: int, **others: Any) -> dict[str, Any]:
    return {"workgroup_tile": (rows, columns), "serial_tiles": ((step,),), **others}


_LOOPED = {"workgroup_tile": (1,), "serial_tiles": ((64,),) * 3, "threads": 64}

SUBJECTS = {
    "wgmma": Subject("matmul", "sm_90", _tiles(64, 32, 32, stages=2)),
    "wgmma_square": Subject("square_matmul", "sm_90", _tiles(64, 32, 16, stages=2)),
    "wgmma_batched": Subject(
        "batched_matmul", "sm_90", {"workgroup_tile": (1, 64, 32), "serial_tiles": ((32,),), "stages": 2}
    ),
    "mma_sync": Subject("matmul", "sm_80", _tiles(32, 32, 32, stages=2)),
    "mma_sync_square": Subject("square_matmul", "sm_80", _tiles(32, 32, 32, stages=2)),
    "wmma": Subject("square_matmul", "sm_80", _tiles(32, 32, 16, stages=2, pipeline="matmul_wmma")),
    "mfma": Subject("matmul", "gfx942", _tiles(32, 32, 32)),
    "simt": Subject("square_matmul", "gfx942", _tiles(32, 32, 8, pipeline="matmul_simt")),
    "sliced_k": Subject("quantized", "sm_80", _tiles(16, 8, 256)),
    "implicit_gemm": Subject("convolution", "sm_80", _tiles(16, 16, 32, stages=2)),
    "im2col": Subject("convolution", "sm_90", _tiles(64, 16, 16, stages=2)),
    "implicit_gemm_amd": Subject("convolution", "gfx942", _tiles(32, 32, 32)),
    "winograd": Subject("winograd", "sm_90", options=Options(winograd=True)),
    "windows": Subject("pooling", "gfx942"),
    "attention_wgmma": Subject("attention", "sm_90", {"serial_tiles": ((32, 16),), "stages": 2}),
    "attention_mma_sync": Subject("attention", "sm_80", {"serial_tiles": ((32, 16),), "warps": (4, 1)}),
    "attention_mfma": Subject("attention", "gfx942", {"serial_tiles": ((32, 32),)}),
    "gradient_wgmma": Subject("gradient", "sm_90", {"serial_tiles": ((32, 16),), "stages": 2}),
    "gradient_mfma": Subject("gradient", "gfx942", {"serial_tiles": ((32, 32),)}),
    "attention_scalar": Subject(
        "attention", "sm_80", {"pipeline": "distribute"}, last_file="1-configure.mlir"
    ),
    "softmax": Subject("softmax", "gfx942"),
    "cached_rows": Subject("softmax", "sm_90", {**_LOOPED, "pipeline": "warp_reduction"}),
    "row_sums": Subject("row_sums", "sm_80", {"workgroup_tile": (4,), "serial_tiles": ((32,),)}),
    "scan": Subject("scan", "sm_90"),
    "sort": Subject("ranks", "gfx942"),
    "loops": Subject("uneven_loops", "sm_80"),
    "elementwise": Subject("elementwise", "sm_90", {"workgroup_tile": (128,)}),
    "lookup": Subject("lookup", "gfx942"),
    "transpose": Subject("transpose", "sm_80", {"workgroup_tile": (16, 16)}),
    "staged_transpose": Subject("odd_transpose", "gfx942", {"workgroup_tile": (16, 16)}),
    "pack": Subject("pack", "sm_90"),
    "parallel_loops": Subject("recurrence", "sm_80", {"pipeline": "parallel_loops", "threads": 2}),
    "thread_per_row": Subject("recurrence", "gfx942", {"workgroup_tile": (4,)}),
    "base": Subject("recurrence", "sm_90", {"pipeline": "base"}),
    "scheduled": Subject("scheduled", "sm_90"),
    "cpu_mmt4d": Subject("small_matmul", "cpu", _tiles(8, 8, 16, thread_tile=(4, 8))),
    "cpu_attention": Subject("attention", "cpu", options=Options(fuse_attention=True)),
    "cpu_matvec": Subject("matvec", "cpu"),
    "cpu_transpose": Subject("transpose", "cpu"),
    "cpu_softmax": Subject("softmax", "cpu"),
    "cpu_elementwise": Subject("elementwise", "cpu"),
    "cpu_lookup": Subject("lookup", "cpu"),
    "cpu_scalar": Subject("recurrence", "cpu", {"pipeline": "cpu_scalar", "workgroup_tile": (4,)}),
}
