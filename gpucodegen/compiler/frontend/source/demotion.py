"""Computing in a narrower float than the source says. Arguments and results keep their types."""

import numpy as np
from mlir import ir

from gpucodegen.compiler.frontend.graph.formulas import ROUNDING_MODE
from gpucodegen.compiler.ir.build import attributes_of, before, constant, create
from gpucodegen.compiler.ir.directions import ROUTINE, SCHEDULED
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.types import bits_of, element_of
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace
from gpucodegen.formats.options import Options

_CASTS = ("arith.extf", "arith.truncf")
_KEEP_THEIR_TYPES = ("arith.bitcast", "tensor.bitcast", "complex.")


def demote(function: ir.OpView, options: Options) -> list[list[str]]:
    """Returns what has become of each type that the function had. One with a schedule stays as written."""
    narrower = {"f32": "f16"} if options.demote_f32_to_f16 else {}
    if options.demote_f64_to_f32:
        narrower["f64"] = narrower.get("f32", "f32")
    if not narrower or SCHEDULED in function.attributes:
        return []
    demotion = _Demotion(narrower)
    *ops, end = body_of(function).operations
    with before(body_of(function).operations[0]):
        for argument in body_of(function).arguments:
            demotion.narrow_uses(argument)
    for op in ops:
        demotion.visit(op)
    demotion.widen_operands(end, function.type.results)
    if demotion.met:
        run_passes(function, "convert-elementwise-to-linalg", "canonicalize", "cse")
    return sorted(map(list, demotion.met.items()))


class _Demotion:
    def __init__(self, narrower: dict[str, str]) -> None:
        self._narrower = narrower
        self._was: dict[ir.Value, ir.Type] = {}
        self.met: dict[str, str] = {}

    def visit(self, op: ir.OpView) -> None:
        name = name_of(op)
        if name == "arith.constant" and (number := _only_number(op)) is not None:
            self._round(op, number)
        elif name == "arith.constant" or name.startswith(_KEEP_THEIR_TYPES) or ROUTINE in op.attributes:
            self._leave(op)
        else:
            blocks = [block for region in op.regions for block in region]
            for value in (*op.results, *(argument for block in blocks for argument in block.arguments)):
                narrow = self._narrow(value.type)
                self._was[value] = value.type
                value.set_type(narrow)
            for inner in [inner for block in blocks for inner in block.operations]:
                self.visit(inner)
            if name in _CASTS:
                with before(op):
                    self._replace(op, _converted(op.operands[0], op.result.type, **_rounding_of(op)))

    def narrow_uses(self, value: ir.Value) -> None:
        uses = [(use.owner, use.operand_number) for use in value.uses]
        narrow = _converted(value, self._narrow(value.type))
        self._was[narrow] = value.type
        for user, position in uses:
            user.operands[position] = narrow

    def widen_operands(self, op: ir.OpView, types: list[ir.Type]) -> None:
        with before(op):
            for position, type_ in enumerate(types):
                op.operands[position] = _converted(op.operands[position], type_)

    def _leave(self, op: ir.OpView) -> None:
        """Convert on the way in and out of an op whose meaning depends on its types."""
        for user in (op, *ops_in(op)):
            self.widen_operands(user, [self._was.get(value, value.type) for value in user.operands])
        with ir.InsertionPoint.after(op), op.location:
            for result in op.results:
                self.narrow_uses(result)

    def _round(self, op: ir.OpView, number: float) -> None:
        if (narrow := self._narrow(op.result.type)) != op.result.type:
            with before(op), np.errstate(over="ignore"):
                rounded = constant(narrow, float(np.dtype(f"float{bits_of(narrow)}").type(number)))
            self._was[rounded] = op.result.type
            replace(op, rounded)

    def _replace(self, cast: ir.OpView, value: ir.Value) -> None:
        if value == cast.operands[0]:  # Its users still need to know the type that they had.
            with before(cast):
                value = create("arith.bitcast", [value], value.type)
        self._was[value] = self._was.pop(cast.result)
        replace(cast, value)

    def _narrow(self, type_: ir.Type) -> ir.Type:
        if (wide := str(element_of(type_))) not in self._narrower:
            return type_
        self.met[wide] = self._narrower[wide]
        return _with_element(type_, ir.Type.parse(self._narrower[wide]))


def _only_number(op: ir.OpView) -> float | None:
    value = op.value
    if isinstance(value, ir.DenseElementsAttr) and value.is_splat:
        value = value.get_splat_value()
    return float(value.value) if isinstance(value, ir.FloatAttr) else None


def _rounding_of(cast: ir.OpView) -> dict[str, ir.Attribute]:
    return {name: value for name, value in attributes_of(cast).items() if name == ROUNDING_MODE}


def _converted(value: ir.Value, type_: ir.Type, **rounding: ir.Attribute) -> ir.Value:
    if value.type == type_:
        return value
    if bits_of(value.type) == bits_of(type_):  # Between f16 and bf16.
        value = create("arith.extf", [value], _with_element(type_, ir.F32Type.get()))
    if bits_of(type_) > bits_of(value.type):
        return create("arith.extf", [value], type_)
    return create("arith.truncf", [value], type_, **rounding)


def _with_element(type_: ir.Type, element: ir.Type) -> ir.Type:
    return ir.RankedTensorType.get(type_.shape, element) if isinstance(type_, ir.ShapedType) else element
