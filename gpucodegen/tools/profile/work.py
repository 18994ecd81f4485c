"""The arithmetic and the memory that a dispatch asks for, whatever its pipeline makes of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from mlir import ir

from gpucodegen.compiler.analysis.all_pairs import find_count, find_scan
from gpucodegen.compiler.analysis.contraction import multiplication_in
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of, element_of
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, users
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.runtime.sizes import numbered
from gpucodegen.tools.profile.footprint import footprint

_FREE = ("arith.constant", "arith.ext", "arith.trunc", "arith.bitcast", "arith.index_cast")
_NARROW = {"f16": "f16", "bf16": "f16", "i8": "i8"}


@dataclass(frozen=True)
class SizedDispatch:
    """As configure leaves it, with the sizes of one launch."""

    dispatch: Dispatch
    sizes: Sequence[int]

    def size_of(self, size: Index) -> int:
        """What the sizes do not settle, such as a sequence's length, is at its most."""
        return self._sized(size).bounds[1]

    @property
    def tensors(self) -> list[ir.Value]:
        """One for each of the launch's buffers."""
        return [
            each for each in body_of(self.dispatch.function).arguments if isinstance(each.type, ir.ShapedType)
        ]

    def shape(self, tensor: ir.Value) -> list[int]:
        return list(map(self.size_of, IndexReader(self.dispatch.function).shape(tensor)))

    def most_bytes(self) -> list[int]:
        """That it can touch of each buffer: those of its tensor, or far fewer if it slices or gathers."""
        read, found = IndexReader(self.dispatch.function), []
        for tensor in self.tensors:
            shape = list(map(self.size_of, read.shape(tensor)))
            touched = sum(footprint(shape, op, read, self._sized) for op in users(tensor))
            found.append(min(touched, prod(shape)) * bytes_of(tensor.type))
        return found

    def operations(self) -> dict[str, int]:
        """By the name of the target's peak that bounds them. Each op of arith or math counts as one."""
        read, totals = IndexReader(self.dispatch.function), defaultdict[str, int](int)
        for generic in self.dispatch.ops:
            ops = (op for op in ops_in(generic.op) if op.results and str(op.results[0].type) != "index")
            names = [
                name
                for name in map(name_of, ops)
                if name.startswith(("arith.", "math.")) and not name.startswith(_FREE)
            ]
            points, peak = self._points(generic, read), _peak_for(generic)
            if generic.reduced and (find_scan(self.dispatch) or find_count(self.dispatch)):
                length = self.size_of(product(self.dispatch.extents(generic, generic.reduced)))
                points = points // max(length, 1) * length.bit_length()  # Only its formula has all pairs.
            # What is done to a factor first, such as dequantising it, is not done for each product.
            totals[peak] += points * (2 if generic.reduced and multiplication_in(generic) else len(names))
        return {peak: total for peak, total in totals.items() if total}

    def products(self) -> int:
        """The multiplies and the adds of its sums of products, were none skipped."""
        read = IndexReader(self.dispatch.function)
        return sum(
            2 * self._points(op, read) for op in self.dispatch.ops if op.reduced and multiplication_in(op)
        )

    def _points(self, generic: Generic, read: IndexReader) -> int:
        return self.size_of(product(generic.extents(read)))

    def _sized(self, index: Index) -> Index:
        sizes = numbered(self.sizes)
        return index.substitute(lambda each: Index.of(sizes[str(each)]) if str(each) in sizes else None)


def _peak_for(generic: Generic) -> str:
    """Only a sum of products can have the rate of a narrow type."""
    gathered = (op.results[0].type for op in ops_in(generic.op, "tensor.extract"))
    found = list(map(str, [*(element_of(operand.value.type) for operand in generic.operands), *gathered]))
    if generic.reduced and multiplication_in(generic):
        for name in found:
            if name in _NARROW or name.startswith("f8"):
                return _NARROW.get(name, "f8")
    return "f64" if "f64" in found else "f32"
