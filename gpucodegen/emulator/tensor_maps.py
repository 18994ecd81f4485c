"""Tensor maps, with the limits that cuTensorMapEncodeTiled puts on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.runtime.gpu.tensor_maps import element_bytes
from gpucodegen.runtime.plan import TensorMap
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(frozen=True)
class BoundMap:
    """Runs from the outermost dimension to the contiguous one. `strides` count bytes."""

    address: int
    element_bytes: int
    shape: list[int]
    strides: list[int]
    box: list[int]
    swizzle: int
    rounds_to_tf32: bool


def bind_map(name: str, described: TensorMap, pointers: Sequence[int], sizes: Sequence[int]) -> BoundMap:
    known = numbered(sizes)
    size = element_bytes(described)
    bound = BoundMap(
        address=pointers[described["buffer"]] + evaluate(described["offset"], known) * size,
        element_bytes=size,
        shape=[evaluate(extent, known) for extent in described["shape"]],
        strides=[evaluate(stride, known) * size for stride in described["strides"]],
        box=described["box"],
        swizzle=described["swizzle"],
        rounds_to_tf32=described["type"] == "tf32",
    )
    if problem := _problem(bound):
        raise UnsupportedKernel(f"{name} {problem}")
    return bound


def _problem(bound: BoundMap) -> str | None:
    if not 1 <= len(bound.shape) == len(bound.strides) == len(bound.box) <= 5:
        return "needs a shape, strides and a box of one rank, from 1 to 5"
    *strides, last_stride = bound.strides
    row = bound.box[-1] * bound.element_bytes
    rules = {
        "must start at a multiple of 16 bytes": bound.address % 16 == 0,
        f"has the shape {bound.shape}: each extent must be from 1 to 2^32": all(
            1 <= extent <= 1 << 32 for extent in bound.shape
        ),
        "must be contiguous in its last dimension": last_stride == bound.element_bytes,
        f"has strides of {strides} bytes: each must be a multiple of 16, below 2^40": all(
            stride % 16 == 0 and 0 <= stride < 1 << 40 for stride in strides
        ),
        f"has the box {bound.box}: each extent must be from 1 to 256": all(
            1 <= extent <= 256 for extent in bound.box
        ),
        f"has box rows of {row} bytes, which must be a multiple of 16": row % 16 == 0,
        "must have a swizzle of 0, 32, 64 or 128 bytes": bound.swizzle in (0, 32, 64, 128),
        # The driver refuses wider rows. It takes narrower ones, but does not say how they are laid out.
        f"has box rows of {row} bytes, which must fill its swizzle of {bound.swizzle}": bound.swizzle
        in (0, row),
    }
    return next((problem for problem, holds in rules.items() if not holds), None)
