"""What is asked of an oracle, and how it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Shape

Run = Callable[[Sequence[Array]], list[Array]]  # From the arguments to the parts, all in their own dtypes.


@dataclass(frozen=True)
class Question:
    source: bytes
    function: str
    arguments: tuple[Shape, ...]
    results: tuple[Shape, ...]  # As launch.json has them.
    parts: tuple[tuple[int, Box], ...]  # Boxes of the results, each with its result's place.

    def require_shapes(self, shapes: Sequence[Shape]) -> None:
        for place, (shape, built) in enumerate(zip(shapes, self.results, strict=True)):
            if shape != built:
                raise OtherShape(f"launch.json gives out{place} the shape {built}, but it should be {shape}")


class OtherShape(Exception):
    """The oracle gives a result another shape than the build does."""


class Unable(Exception):
    """The oracle has no answer, for the reason that the message gives."""

    def __init__(self, reason: object) -> None:
        first, *rest = (str(reason).strip() or "it failed").splitlines()
        is_heading = rest and first.endswith(":")  # As in MLIR's errors.
        super().__init__((f"{first} {rest[0]}" if is_heading else first)[:300])
