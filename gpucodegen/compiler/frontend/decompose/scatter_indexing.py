"""Where a scatter puts each element of its updates, in one form for StableHLO's op and torch-mlir's."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from mlir import ir

from gpucodegen.compiler.ir.attributes import to_attribute
from gpucodegen.compiler.ir.build import create
from gpucodegen.compiler.symbolic.conditions import choose, less
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point, Shape

OVERWRITE = "gcg.overwrite"  # On the op that stands for a scatter which only overwrites: its Indexing.
NO_WINDOW = -1


@dataclass(frozen=True)
class Indexing:
    windows: list[int]  # For each dimension of the targets, that of the updates which runs along it.
    indexed: list[int]  # The dimensions of the targets along which an index says where a window starts.
    batches: list[int]  # Those along which it starts at the index's own position...
    index_batches: list[int]  # ...in these dimensions of the indices.
    along: int  # The dimension of the indices that lists the parts of one.
    index_rank: int
    is_unsigned: bool = False
    is_pytorch: bool = False  # A negative index counts from the end, and one outside is an error.
    claims_unique: bool = False  # The source says that no two updates meet.
    is_unique: bool = False  # That needs no test.

    @staticmethod
    def of_torch(op: ir.OpView) -> "Indexing":
        updates, _, target = op.operands
        windows = [NO_WINDOW] * (target.type.rank - updates.type.rank + 1) + [*range(1, updates.type.rank)]
        return Indexing(windows, list(op.attributes["dimension_map"]), [], [], 1, 2, is_pytorch=True)

    @staticmethod
    def of_stablehlo(op: ir.OpView) -> "Indexing":
        def dims(name: str) -> list[int]:
            return list(op.attributes[name])

        spanned, batches = iter(dims("update_window_dims")), dims("input_batching_dims")
        dropped = dims("inserted_window_dims") + batches
        return Indexing(
            [NO_WINDOW if dim in dropped else next(spanned) for dim in range(op.results[0].type.rank)],
            dims("scattered_dims_to_operand_dims"),
            batches,
            dims("scatter_indices_batching_dims"),
            dims("index_vector_dim")[0],
            op.operands[len(op.results)].type.rank,
            is_unsigned="unsigned_indices" in op.attributes,
            claims_unique="unique_indices" in op.attributes and op.attributes["unique_indices"].value,
        )

    @property
    def moved(self) -> list[int]:
        """The dimensions of the targets along which a window may start anywhere."""
        return self.indexed + self.batches

    def listed(self, of_updates: Point) -> Point:
        """The part of a point or a shape that says which index is meant."""
        return tuple(each for dim, each in enumerate(of_updates) if dim not in self.windows)

    def starts(self, point: Point, shape: Shape, index_at: Callable[[Point], Index]) -> Point:
        """Of the window that has this point of the updates, along `moved`. `shape` is the targets'."""
        which, along = self.listed(point), self.along
        places = [(*which[:along], Index.of(n), *which[along:]) for n in range(max(len(self.indexed), 1))]
        given = [index_at(place[: self.index_rank]) for place in places[: len(self.indexed)]]
        if self.is_pytorch:
            pairs = zip(given, self.indexed, strict=True)
            given = [choose(less(start, 0), start + shape[dim], start) for start, dim in pairs]
        return (*given, *(places[0][dim] for dim in self.index_batches))

    def limits(self, shape: Shape, sizes: Shape) -> Shape:
        """What each start must be under, for all of its window to lie inside. `sizes` are the updates'."""
        widths = self._along_targets(sizes, ONE)
        return tuple(shape[dim] - widths[dim] + 1 for dim in self.moved)

    def place(self, point: Point, starts: Point) -> Point:
        moves = dict(zip(self.moved, starts, strict=True))
        return tuple(
            offset + moves.get(dim, 0) for dim, offset in enumerate(self._along_targets(point, ZERO))
        )

    def _along_targets(self, of_updates: Point, otherwise: Index) -> Point:
        return tuple(otherwise if dim == NO_WINDOW else of_updates[dim] for dim in self.windows)


def overwritten(indexing: Indexing, target: ir.Value, indices: ir.Value, updates: ir.Value) -> ir.Value:
    """For read/scatters.py. A cast is the one op of upstream's that carries any operands through inlining."""
    mark = {OVERWRITE: to_attribute(asdict(indexing))}
    return create("builtin.unrealized_conversion_cast", [target, indices, updates], target.type, **mark)
