"""What a line of kernel.ll becomes on the chip, as far as the counters care."""

import re
from collections.abc import Iterator, Mapping
from math import prod

# As inline PTX, or as an intrinsic.
_MATRIX = re.compile(
    r"(?:wgmma\.mma_async|mma\.sync|(?<=\.nvvm\.)(?:wmma\.\w+\.)?mma|(?<=\.amdgcn\.)(?:mfma|wmma))\.[\w.]+"
)
_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)|(\d+)x(\d+)x(\d+)")
_WIDEST_ACCESS = 16


def matrix_instruction(line: str) -> str | None:
    found = "ma." in line and _MATRIX.search(line)
    return re.sub(r"\.(mma_async|sync|aligned|v\d+\w+)\b", "", found[0]) if found else None


def multiply_adds(instruction: str) -> int:
    """Of one of those that `matrix_instruction` names."""
    shape = _SHAPE.search(instruction)
    return prod(int(size) for size in shape.groups() if size) if shape else 0


def operations_in(issued: Mapping[str, int]) -> int:
    """The multiplies and the adds of so many of each."""
    return 2 * sum(count * multiply_adds(name) for name, count in issued.items())


def warps_per_issue(instruction: str) -> int:
    return 4 if instruction.startswith("wgmma") else 1


def has_lanes(line: str) -> bool:
    """The copy engine and wgmma make their own addresses."""
    return not re.search(r"cp\.async\.bulk|wgmma\.", line)


def is_plain_load(line: str) -> bool:
    return " = load " in line


def widest_aligned(line: str) -> int:
    """The widest access that a load's or a store's address is aligned for, or 0 for anything else."""
    alignment = re.search(r", align (\d+)$", line)
    return min(int(alignment[1]), _WIDEST_ACCESS) if alignment else 0


def pieces(line: str, size: int, *, needs_alignment: bool) -> Iterator[tuple[int, int]]:
    """The offset and size of each machine instruction that the back end splits an access into."""
    width = (needs_alignment and widest_aligned(line)) or _WIDEST_ACCESS
    offset = 0
    while offset < size:
        while width > size - offset:
            width //= 2
        yield offset, width
        offset += width
