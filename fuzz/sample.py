"""A program with all that a run of it needs. As a file, it is MLIR under one line of comment."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any, Self

from fuzz.inputs import SPECIALS, UNBOUNDED, Array, drawn
from fuzz.program import Program
from fuzz.steps.serving import OUTSIDE
from gpucodegen.errors import UserError

FORMAT = 1
_HEADER = "// fuzz: "
_ASSEMBLED_SHARE = 0.125  # Building every variant costs several times as much.
# Each with its share of the programs. They let a later pipeline have what an earlier one would take.
_OPTIONS: list[tuple[float, dict[str, Any]]] = [
    (0.06, {"skip_pipelines": ["matmul_wgmma"]}),
    (0.03, {"skip_pipelines": ["matmul_wgmma", "matmul_mma_sync"]}),
    (0.05, {"skip_pipelines": ["warp_reduction", "transpose", "vectorize"]}),
    (0.05, {"shared_memory_limit": 12_000, "fuse_block_scales": False}),
    (0.08, {"allow_tf32": True}),
    (0.6, {"winograd": True}),
]
# On a small chip, a small tensor gets what a large one would: wide tiles, several in turn, a folded grid.
_CHIPS: list[tuple[float, dict[str, Any]]] = [
    (0.15, {"compute_units": 1}),
    (0.15, {"compute_units": 3}),
    (0.1, {"max_grid": [5, 65535, 65535]}),
]


@dataclass(frozen=True)
class Sample:
    source: str
    seed: int
    arguments: list[tuple[str, list[int]]]  # The element type and the shape of each.
    targets: list[str]
    options: dict[str, Any]
    chip: dict[str, Any]  # Facts that replace the target's own.
    assembles: bool  # Whether the variants that its sizes do not launch are built too.
    specials: Sequence[str] = ()  # The kinds of special value among its inputs.

    @classmethod
    def of(cls, program: Program, seed: int, targets: list[str]) -> Self:
        choices = Random(f"options {seed}")
        options, chip = (
            {key: value for share, each in table if choices.random() < share for key, value in each.items()}
            for table in (_OPTIONS, _CHIPS)
        )
        arguments = [(each.element, list(each.sizes)) for each in program.arguments()]
        source, assembles = str(program), choices.random() < _ASSEMBLED_SHARE
        specials = [name for name, share in SPECIALS.items() if choices.random() < share]
        if _needs_bounded_inputs(source):
            specials = [name for name in specials if name not in UNBOUNDED]
        if set(UNBOUNDED) & set(
            specials
        ):  # Winograd mixes the elements of a tile, as docs/reference/input.md warns.
            options.pop("winograd", None)
        return cls(source, seed, arguments, targets, options, chip, assembles, specials)

    @classmethod
    def parse(cls, text: str) -> Self:
        header, _, source = text.partition("\n")
        try:
            fields = json.loads(header.removeprefix(_HEADER))
            if fields.pop("format") == FORMAT:
                return cls(source, **fields)
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise UserError(f"its first line is not a `{_HEADER}` comment of format {FORMAT}")

    def __str__(self) -> str:
        fields = {"format": FORMAT} | asdict(self)
        del fields["source"]
        return f"{_HEADER}{json.dumps(fields)}\n{self.source}"

    def inputs(self) -> list[Array]:
        arguments = [(element, list(shape)) for element, shape in self.arguments]
        return drawn(arguments, self.seed, self.specials, may_have_nan=not _needs_bounded_inputs(self.source))


def _needs_bounded_inputs(source: str) -> bool:
    """A cast to an integer is undefined out of range. Attention and ragged products skip what masks hide."""
    return any(each in source for each in ("arith.fptosi", "arith.constant 0xFF800000", f"%{OUTSIDE}"))
