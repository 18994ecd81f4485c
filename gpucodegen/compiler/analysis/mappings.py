"""What the mapping of an scf.forall asks for, and how many threads a nest of them needs."""

import math
import re
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import body_of, enclosing, ops_in
from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ZERO, Index

WARPS_IN_A_GROUP = 4
_DEPTHS = {"block": 0, "warpgroup": 1, "warp": 2, "thread": 3, "lane": 3}
_ENTRY = re.compile(r"#gpu\.(block|warpgroup|warp|thread|lane)<(?:([xyz])|linear_dim_(\d))>")
_MASK = re.compile(r"#gpu\.mask<(-?\d+)>")
_LONGEST_KNOWN = 1 << 30  # A bound above this only says that a size fits in its type.


@dataclass(frozen=True)
class Mapping:
    unit: str
    axes: tuple[int, ...]  # For each of the loop's dimensions. Neighbouring units differ along axis 0.
    is_linear: bool = True
    mask: int | None = None  # Only the units whose bits are set take part.

    @property
    def slowest_first(self) -> list[int]:
        return sorted(range(len(self.axes)), key=self.axes.__getitem__, reverse=True)

    @property
    def chosen(self) -> list[int]:
        """The numbers of the units that its mask names."""
        return [number for number in range(64) if (self.mask or 0) >> number & 1]

    def threads_each(self, warp_size: int) -> int:
        return {"warpgroup": WARPS_IN_A_GROUP * warp_size, "warp": warp_size}.get(self.unit, 1)


def mapping_of(loop: ir.OpView) -> Mapping | None:
    if not (texts := list(map(str, loop.mapping or ()))):
        return None
    masks = [int(match[1]) for text in texts if (match := _MASK.fullmatch(text))]
    entries = [match for text in texts if (match := _ENTRY.fullmatch(text))]
    axes = tuple("xyz".index(entry[2]) if entry[2] else int(entry[3]) for entry in entries)
    is_linear = all(entry[3] for entry in entries)
    problems = (
        (len(entries) + len(masks) != len(texts), f"may only map to {', '.join(_DEPTHS)}"),
        (len({entry[1] for entry in entries}) != 1, "mixes kinds of units; nest one scf.forall in another"),
        (
            not is_linear and any(entry[3] for entry in entries),
            "mixes linear_dim with x, y and z; use either",
        ),
        (len(set(axes)) != len(axes), "names one axis twice"),
        (bool(masks) and not is_linear, "has a mask, which needs linear_dim"),
        (0 in masks, "has a mask that leaves nothing to run it"),
    )
    for holds, problem in problems:
        if holds:
            raise error_at(loop, f"the schedule's mapping [{', '.join(texts)}] {problem}")
    return Mapping(entries[0][1], axes, is_linear, masks[0] if masks else None)


def mapped_loops(root: ir.OpView) -> list[tuple[ir.OpView, Mapping]]:
    """Inner ones first."""
    return [(loop, mapping) for loop in ops_in(root, "scf.forall") if (mapping := mapping_of(loop))]


def block_loop(function: ir.OpView) -> ir.OpView | None:
    return next((loop for loop, mapping in mapped_loops(function) if mapping.unit == "block"), None)


def require_sound_nesting(function: ir.OpView) -> None:
    blocks = 0
    for loop, mapping in mapped_loops(function):
        for outer in filter(None, map(mapping_of, enclosing(loop, "scf.forall"))):
            if _DEPTHS[outer.unit] >= _DEPTHS[mapping.unit]:
                raise error_at(
                    loop,
                    f"the schedule maps a loop to {mapping.unit}s inside one mapped to {outer.unit}s; "
                    "nest them as block, warpgroup, warp, then thread or lane",
                )
        blocks += mapping.unit == "block"
        if mapping.unit == "block" and (blocks > 1 or loop.operation.parent != function.operation):
            raise error_at(
                loop,
                "workgroups cannot wait for each other, so only one loop may be mapped to blocks, and it "
                "must be outermost; fuse the ops into it, or put them in functions of their own",
            )


def require_separate_writes(function: ir.OpView) -> None:
    """Upstream only warns of a reduction that is tiled as if it were parallel."""
    read = IndexReader(function)
    for write in ops_in(function, "tensor.parallel_insert_slice"):
        loop = enclosing(write, "scf.forall")[-1]
        varied = {variable.origin for offset in write.offsets for variable in read(offset).variables}
        for counter, count in zip(body_of(loop).arguments, trip_counts(loop, read), strict=False):
            if counter not in varied and count.bounds[1] > 1:
                raise error_at(
                    loop,
                    "the schedule runs a reduction's loop in parallel, so its iterations would overwrite "
                    "each other; tile it by tile_using_for or tile_reduction_using_forall",
                )


def trip_counts(loop: ir.OpView, read: IndexReader) -> list[Index]:
    counts = []
    for low, high, step in zip(*bounds_of(loop, read), strict=True):
        require(step.bounds[0] > 0, loop, "must have steps that are known to be positive")
        count = ceildiv(high - low, step)
        counts.append(count if low == 0 and count.constant is None else maximum(count, ZERO))
    return counts


def bounds_of(loop: ir.OpView, read: IndexReader) -> list[tuple[Index, ...]]:
    """The starts, ends and steps of an scf.for, scf.forall or scf.parallel."""
    if loop.operation.name == "scf.for":
        return [(read(value),) for value in (loop.lowerBound, loop.upperBound, loop.step)]
    if loop.operation.name == "scf.parallel":
        return [tuple(map(read, values)) for values in (loop.lowerBound, loop.upperBound, loop.step)]
    return [
        read.mixed(loop.staticLowerBound, loop.dynamicLowerBound),
        read.mixed(loop.staticUpperBound, loop.dynamicUpperBound),
        read.mixed(loop.staticStep, loop.dynamicStep),
    ]


def known_bound(size: Index) -> int | None:
    return max(size.bounds[1], 1) if size.bounds[1] <= _LONGEST_KNOWN else None


def threads_wanted(function: ir.OpView, warp_size: int, otherwise: int) -> tuple[int, int]:
    """Enough for each iteration to have a unit of its own, and the size of the largest unit.

    `otherwise` stands for what is not known: a dynamic count, or the lack of any loop within a workgroup.
    """
    read, wanted, largest = IndexReader(function), [], warp_size
    for loop, mapping in mapped_loops(function):
        if mapping.unit != "block":
            each, counts = mapping.threads_each(warp_size), list(map(known_bound, trip_counts(loop, read)))
            units = math.prod(filter(None, counts)) if all(counts) else max(otherwise // each, 1)
            units = mapping.chosen[-1] + 1 if mapping.mask else units
            wanted.append(warp_size if mapping.unit == "lane" else units * each)
            largest = max(largest, each)
    return -(-max(wanted, default=otherwise) // largest) * largest, largest
