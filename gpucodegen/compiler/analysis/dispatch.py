"""A dispatch's function, and the shape of its work.

Import leaves zero or more reductions and then one elementwise op, the root. The rows are the root's
loops that the reductions are indexed by, or all of them if there is none: work on different rows is
independent. Every other op has the rows as its first loops.
"""

from functools import cached_property

from mlir import ir
from pydantic import ValidationError

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.generic import Generic, Loops, generics_in
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.types import bytes_of, is_index
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer
from gpucodegen.compiler.symbolic.shapes import Shape
from gpucodegen.formats.lowering import LoweringConfig

_VECTORIZABLE = (
    "arith.",
    "math.",
    "affine.apply",
    "linalg.",
    "scf.if",
    "scf.yield",
    "tensor.extract",
    "memref.",
)


class Dispatch:
    def __init__(self, function: ir.OpView) -> None:
        self.function = function

    @property
    def name(self) -> str:
        return str(self.function.sym_name.value)

    @cached_property
    def config(self) -> LoweringConfig:
        need = f"must have a {attributes.CONFIG}, as it does from 1-configure.mlir on"
        require(attributes.CONFIG in self.function.attributes, self.function, need)
        try:
            return LoweringConfig(**attributes.get(self.function, attributes.CONFIG))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"has a {attributes.CONFIG} whose {first['loc'][0]} is wrong: {first['msg']}"
            raise unsupported(self.function, problem) from None

    def require_config(self, holds: object, need: str) -> None:
        require(holds, self.function, f"must have {need} in its {attributes.CONFIG}")

    @property
    def inputs(self) -> list[ir.Value]:
        return self._arguments_with(attributes.READONLY)

    @property
    def updated(self) -> list[ir.Value]:
        """The buffers in which it replaces some elements, and which it never reads."""
        return self._arguments_with(attributes.UPDATED)

    @property
    def overwrites(self) -> list[tuple[ir.Value, ir.Value]]:
        """Each input whose buffer is also an output's, and that output. Each element replaces its own."""
        if attributes.OVERWRITES not in self.function.attributes:
            return []
        arguments, pairs = (
            body_of(self.function).arguments,
            attributes.get(self.function, attributes.OVERWRITES),
        )
        is_paired = all(
            0 <= a < b < len(arguments) and arguments[a].type == arguments[b].type for a, b in pairs
        )
        require(is_paired, self.function, f"must pair arguments of one type in its {attributes.OVERWRITES}")
        return [(arguments[a], arguments[b]) for a, b in pairs]

    def _arguments_with(self, mark: str) -> list[ir.Value]:
        facts = self.function.arg_attrs if "arg_attrs" in self.function.attributes else ()
        pairs = zip(body_of(self.function).arguments, facts, strict=False)
        return [argument for argument, each in pairs if mark in each]

    @property
    def outputs(self) -> list[ir.Value]:
        """The arguments whose new contents it returns, for as long as it returns any."""
        first = len(self.inputs)
        return list(body_of(self.function).arguments)[first : first + len(self.function.type.results)]

    @property
    def is_attention(self) -> bool:
        """Its ops are then a graph, as in attention_ops.py, and every loop of its root is a row."""
        return attributes.ATTENTION in self.function.attributes

    @property
    def is_rescored(self) -> bool:
        """Whether it is attention of the form in rescoring.py."""
        return self.is_attention and attributes.RESCORED in self.function.attributes

    @property
    def ops(self) -> list[Generic]:
        return generics_in(self.function)

    @property
    def root(self) -> Generic:
        return self.ops[-1]

    @property
    def reductions(self) -> list[Generic]:
        return [op for op in self.ops if op.reduced]

    @property
    def rows(self) -> Loops:
        root = self.root
        reduced = (operand.loops for operand in root.inputs if producer(operand.value, "linalg.generic"))
        every = tuple(range(root.rank))
        return every if self.is_attention else next(reduced, every)

    def serial_loops(self) -> list[tuple[Generic, Loops]]:
        """Each op with loops besides the rows, and those loops."""
        *others, root = self.ops
        columns = tuple(loop for loop in range(root.rank) if loop not in self.rows)
        found = [*((op, op.reduced) for op in others), (root, columns)]
        return [(op, loops) for op, loops in found if loops]

    def extents(self, op: Generic, loops: Loops) -> Shape:
        extents = op.extents(IndexReader(self.function))
        return tuple(extents[loop] for loop in loops)

    @property
    def row_extents(self) -> Shape:
        return self.extents(self.root, self.rows)

    @property
    def element_bytes(self) -> list[int]:
        """Of each tensor that it reads or writes."""
        types = (argument.type for argument in body_of(self.function).arguments)
        tensors = [type_ for type_ in types if isinstance(type_, ir.RankedTensorType)]
        return [bytes_of(type_) for type_ in (*tensors, *(buffer.type for buffer in self.updated))]

    def scalar_only_op(self, has_loops: bool = False) -> str | None:
        """The name of an op in a body that has no vector form, if there is one. Few pipelines have loops."""
        ops = (inner for op in self.ops for inner in ops_in(op.op))
        names = (name_of(op) for op in ops if not (has_loops and is_plain_loop(op)))
        return next((name for name in names if not name.startswith(_VECTORIZABLE)), None)


def is_plain_loop(op: ir.OpView) -> bool:
    if name_of(op) != "scf.for" or "unsignedCmp" in op.attributes or not is_index(op.step.type):
        return False
    step = producer(op.step, "arith.constant")
    return step is not None and step.literal_value == 1


def dispatches_of(module: ir.Module) -> list[Dispatch]:
    functions = [op for op in module.body.operations if name_of(op) == "func.func"]
    for function in functions:
        require(len(function.regions[0].blocks) == 1, function, "must have a body of one block")
    return list(map(Dispatch, functions))
