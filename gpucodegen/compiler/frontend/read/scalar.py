"""Reading ops on scalars, in a function or in the body of a linalg op."""

from collections.abc import Iterable
from dataclasses import replace

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.frontend.graph.bounds_checks import BoundsChecks
from gpucodegen.compiler.frontend.graph.formulas import DIRECTED_ROUNDING, ROUNDING_MODE, compared, truth
from gpucodegen.compiler.frontend.graph.nodes import underlying
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    Assertion,
    Checked,
    Contents,
    Data,
    Guarded,
    Loop,
    Node,
    Reshaped,
    Scalar,
    Symbolic,
    Verbatim,
    as_index,
    literal,
    zero,
)
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.scope import Scope, check_type, signless
from gpucodegen.compiler.ir.build import attributes_of
from gpucodegen.compiler.ir.index.ops import interpret
from gpucodegen.compiler.ir.module import error_at, source_name
from gpucodegen.compiler.ir.types import integer, is_float8
from gpucodegen.compiler.ir.walk import body_of, captured, name_of, ops_in
from gpucodegen.compiler.symbolic.conditions import maximum
from gpucodegen.compiler.symbolic.index import ONE, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.errors import CompileError

_SCALAR_DIALECTS = ("arith.", "math.", "index.", "scf.", "affine.")
_ON_BYTE_FLOATS = ("arith.extf", "arith.truncf", "arith.bitcast", "arith.select")


def unsupported(op: ir.OpView) -> CompileError:
    if name_of(op) == "func.call":
        return error_at(op, f"cannot inline this call to {op.callee}; give it a body that does not recurse")
    if name_of(op) == "stablehlo.custom_call":
        target = op.attributes["call_target_name"].value
        return error_at(
            op, f"this calls {target}, which is not in the file; compute that part outside the kernel"
        )
    if name_of(op).startswith("stablehlo."):
        is_dynamic = any("?" in str(operand.type) for operand in op.operands)
        advice = "export it with static sizes, or " * is_dynamic + "compute that part outside the kernel"
        return error_at(op, f"{name_of(op)} is not supported{' with these types' * is_dynamic}; {advice}")
    if name_of(op) in ("scf.for", "scf.if", "scf.while"):
        return error_at(op, f"inside another op's body, {name_of(op)} is for scalars only; move it outside")
    if name_of(op).startswith("scf."):
        return error_at(op, f"{name_of(op)} is not supported on tensors; use scf.for, scf.while or scf.if")
    return error_at(op, f"{name_of(op)} is not supported; write it with linalg, tensor, arith and math ops")


def read_body(
    block: ir.Block, arguments: Iterable[Scalar], outer: Scope, point: Point | None = None
) -> list[Scalar]:
    """What a block yields, each value behind the block's assertions."""
    scope = outer.nested(
        zip(block.arguments, arguments, strict=False), outer.point if point is None else point
    )
    yielded = _read_block(block, scope)
    for condition, assertion in reversed(scope.assertions):
        yielded = [Checked(condition, assertion, value) for value in yielded]
    return yielded


def _read_block(block: ir.Block, scope: Scope) -> list[Scalar]:
    *ops, last = block.operations
    for op in ops:
        read_scalar_op(op, scope)
    return [scope.scalar(value) for value in last.operands]


def read_scalar_op(op: ir.OpView, scope: Scope) -> None:
    for result in op.results:
        check_type(op, result.type)
        if isinstance(result.type, ir.ShapedType):
            raise unsupported(op)
    scope.values.update(zip(op.results, _results(op, scope), strict=True))


def _results(op: ir.OpView, scope: Scope) -> list[Scalar]:
    match name_of(op):
        case "arith.constant":
            return [literal(op.value, op.result.type)]
        case "ub.poison":
            return [zero(op.result.type)]
        case "linalg.index":
            return [Symbolic(scope.point[op.dim.value], op.result.type)]
        case "tensor.dim":
            return [Symbolic(scope.node(op.source).shape[_dimension(op, scope)], op.result.type)]
        case "tensor.extract":
            return [
                scope.gathered(op, scope.node(op.tensor), [as_index(scope.scalar(i)) for i in op.indices])
            ]
        case "cf.assert":
            scope.assertions.append((scope.scalar(op.arg), Assertion(op.msg.value, source_name(op.location))))
            return []
        case "builtin.unrealized_conversion_cast" if signless(op.operands[0].type) == signless(
            op.result.type
        ):
            return [scope.scalar(op.operands[0])]
        case "scf.if":
            return _choice(op, scope)
        case name if not name.startswith(_SCALAR_DIALECTS):
            raise unsupported(op)
    return _verbatim(op, scope) if op.regions or len(op.results) != 1 else [_applied(op, scope)]


def _dimension(op: ir.OpView, scope: Scope) -> int:
    dimension = as_index(scope.scalar(op.index)).constant
    if dimension is None or dimension not in range(op.source.type.rank):
        raise error_at(op, f"tensor.dim needs a constant dimension under {op.source.type.rank}")
    return dimension


def _applied(op: ir.OpView, scope: Scope) -> Scalar:
    operands = tuple(scope.scalar(operand) for operand in op.operands)
    takes_bytes = name_of(op) in _ON_BYTE_FLOATS or name_of(op).startswith(("math.", "arith.remf"))
    if not takes_bytes and any(is_float8(v.type) for v in (*op.operands, op.result)):
        raise error_at(
            op, f"{name_of(op)} is not supported on 8-bit floats; extend them with arith.extf first"
        )
    is_on_indices = name_of(op).startswith("affine.") or all(isinstance(o, Symbolic) for o in operands)
    if is_on_indices and (index := interpret(op, list(map(as_index, operands)))) is not None:
        return Symbolic(index, op.result.type)
    if is_on_indices and (size := _size_in_i32(op, list(map(as_index, operands)), scope)) is not None:
        return Symbolic(size, op.result.type)
    attributes = attributes_of(op)
    name = DIRECTED_ROUNDING if name_of(op) == "arith.truncf" and ROUNDING_MODE in attributes else name_of(op)
    return Apply(name, operands, op.result.type, tuple(attributes.items()), source_name(op.location))


def _size_in_i32(op: ir.OpView, operands: list[Index], scope: Scope) -> Index | None:
    """JAX works out dynamic shapes in i32. They are plain sizes once it is checked that none wraps round."""
    variables = (variable for operand in operands for variable in operand.variables)
    if (
        not scope.has_i32_sizes
        or op.result.type != integer(32)
        or any(isinstance(v, Loop | Data) for v in variables)
    ):
        return None
    if (size := interpret(op, operands, never_wraps=True)) is not None:
        scope.checks.at_most(op, "a size that fits in i32", maximum(size, -size), Index.of(2**31 - 1))
    return size


def _choice(op: ir.OpView, scope: Scope) -> list[Scalar]:
    condition, true = scope.scalar(op.condition), truth(ONE)
    sides = []
    for number, region in enumerate(op.regions):
        side = scope.nested((), scope.point)
        sides.append(_read_block(body_of(op, number), side) if len(region.blocks) else [])
        for holds, assertion in side.assertions:
            then, otherwise = (true, holds) if number else (holds, true)
            scope.assertions.append((Guarded(condition, then, otherwise).simplified(), assertion))
    return [Guarded(condition, *pair).simplified() for pair in zip(*sides, strict=True)]


def _verbatim(op: ir.OpView, scope: Scope) -> list[Scalar]:
    for index in ops_in(op, "linalg.index"):
        index.move_before(op)
        read_scalar_op(index, scope)
    for inner in ops_in(op):
        if not name_of(inner).startswith((*_SCALAR_DIALECTS, "tensor.extract", "tensor.dim")):
            raise unsupported(inner)
    inputs = (*op.operands, *captured(op))
    meanings = (scope.values[value] for value in inputs)
    operands = tuple(
        Reshaped(Contents(underlying(each)), each.shape) if isinstance(each, Node) else each
        for each in meanings
    )
    assertions = _unproved_reads(op, scope) if ops_in(op, "tensor.extract") else ()
    return [Verbatim(result, inputs, operands, result.type, assertions) for result in op.results]


def _unproved_reads(op: ir.OpView, outer: Scope) -> tuple[Assertion, ...]:
    """Read its blocks as formulas, with unknowns for their arguments, only to see what can be proved."""
    found: list[Assertion] = []
    for block in (block for region in op.regions for block in region):
        unknowns = [Accumulator(object(), argument.type) for argument in block.arguments]
        scope = replace(outer, checks=SizeChecks(), has_i32_sizes=False)
        if name_of(op) == "scf.for" and "unsignedCmp" not in op.attributes:
            scope = scope.under(compared(CmpIPredicate.sge, unknowns[0], outer.scalar(op.lowerBound)))
            scope = scope.under(compared(CmpIPredicate.slt, unknowns[0], outer.scalar(op.upperBound)))
        for value in read_body(block, unknowns, scope):
            found += BoundsChecks().unproved_in(value)
            found += (each for part in value.walk() if isinstance(part, Verbatim) for each in part.assertions)
    own = {source_name(read.location) for read in ops_in(op, "tensor.extract")}
    return tuple(dict.fromkeys(each for each in found if each.source in own))
