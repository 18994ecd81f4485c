"""Complex lowering: each complex value becomes two real ones.

    tensor<8xcomplex<f32>>      ->      two of tensor<8xf32>; as an argument or a result, tensor<8x2xf32>

While a function is rewritten, a cast of its two parts stands for each complex value that is done.
"""

from collections.abc import Iterable

from mlir import ir
from mlir.dialects import arith, func, tensor

from gpucodegen.compiler.frontend.decompose.constants import with_parts_side_by_side
from gpucodegen.compiler.frontend.decompose.loop_nests import Values, element, generated, index_ir, shape_of
from gpucodegen.compiler.ir.build import attributes_of, before, create
from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import body_of, clone, name_of, ops_in, replace, terminator
from gpucodegen.compiler.symbolic.conditions import equal
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point

_DECLARED = "gcg.declared_type"
_TAKE_ANY_NUMBER = ("linalg.generic", "scf.for", "scf.if", "scf.while")
_TERMINATORS = ("linalg.yield", "scf.condition", "scf.yield")
_ONLY_MOVE = ("tensor.", "arith.select", "ub.poison")


def declared_type(function: ir.OpView) -> ir.FunctionType:
    return function.attributes[_DECLARED].value if _DECLARED in function.attributes else function.type


def keep_declared_type(function: ir.OpView) -> None:
    """For launch.json, before its arguments are given other types."""
    function.attributes[_DECLARED] = ir.TypeAttr.get(declared_type(function))


def split_complex_numbers(function: ir.OpView) -> None:
    values = (*body_of(function).arguments, *(result for op in ops_in(function) for result in op.results))
    if len(function.body.blocks) > 1 or not any(map(_is_complex, values)):
        return
    for part in (_part_type(element_of(value.type)) for value in filter(_is_complex, values)):
        if not isinstance(part, ir.F32Type | ir.F64Type):
            raise error_at(
                function, f"the type complex<{part}> is not supported; use complex<f32> or complex<f64>"
            )
    keep_declared_type(function)
    run_passes(function, "linalg-generalize-named-ops", "convert-complex-to-standard", "canonicalize")
    block = body_of(function)
    with ir.InsertionPoint.at_block_begin(block), function.location:
        for argument in filter(_is_complex, block.arguments):
            whole, uses = argument.type, [(use.owner, use.operand_number) for use in argument.uses]
            argument.set_type(_part_type(whole, 2))
            joined = _joined(_apart(argument, whole), whole)
            for user, number in uses:
                user.operands[number] = joined
    _split_block(block)
    types = [argument.type for argument in block.arguments], [v.type for v in terminator(block).operands]
    function.function_type = ir.TypeAttr.get(ir.FunctionType.get(*types))
    run_passes(function, "canonicalize", "cse")


def _is_complex(value: ir.Value) -> bool:
    return isinstance(element_of(value.type), ir.ComplexType)


def _part_type(type_: ir.Type, *more: int) -> ir.Type:
    part = element_of(type_).element_type
    if isinstance(type_, ir.ShapedType):
        return ir.RankedTensorType.get([*type_.shape, *more], part)
    return ir.RankedTensorType.get(list(more), part) if more else part


def _types(values: Iterable[ir.Value]) -> list[ir.Type]:
    return [
        t for value in values for t in ([_part_type(value.type)] * 2 if _is_complex(value) else [value.type])
    ]


def _joined(parts: Values, type_: ir.Type) -> ir.Value:
    return create("builtin.unrealized_conversion_cast", parts, type_)


def _parts(*values: ir.Value) -> list[ir.Value]:
    return [part for value in values for part in (value.owner.operands if _is_complex(value) else [value])]


def _regrouped(old: Iterable[ir.Value], new: Iterable[ir.Value]) -> list[ir.Value]:
    rest = iter(new)
    return [_joined([next(rest), next(rest)], each.type) if _is_complex(each) else next(rest) for each in old]


def _apart(both: ir.Value, whole: ir.Type) -> Values:
    """`both` may lack the first dimensions of the whole, and is then the same all along them."""
    *sizes, _ = shape_of(both)

    def parts(point: Point) -> Values:
        return [element(both, (*point[: len(sizes)], Index.of(part))) for part in (0, 1)]

    if not isinstance(whole, ir.ShapedType):
        return parts(())
    return generated(tuple(sizes or map(Index.of, whole.shape)), [both.type] * 2, parts)


def _side_by_side(value: ir.Value) -> ir.Value:
    parts = _parts(value)
    if not isinstance(value.type, ir.ShapedType):
        return tensor.from_elements(_part_type(value.type, 2), parts)

    def part(point: Point) -> Values:
        return [
            arith.select(index_ir.condition(equal(point[-1], 0)), *(element(p, point[:-1]) for p in parts))
        ]

    return generated((*shape_of(parts[0]), Index.of(2)), [parts[0].type], part)[0]


def _split_block(block: ir.Block) -> None:
    for op in list(block.operations):
        if name_of(op) == "builtin.unrealized_conversion_cast" and len(op.operands) == 2:
            continue
        if name_of(op) not in _TAKE_ANY_NUMBER or not any(map(_is_complex, (*op.operands, *op.results))):
            for inner in (each for region in op.regions for each in region):
                _split_block(inner)
        if name_of(op) != "tensor.yield" and any(map(_is_complex, (*op.operands, *op.results))):
            with before(op):
                replace(op, *_split(op))


def _split(op: ir.OpView) -> Values:
    name, operands = name_of(op), list(op.operands)
    match name:
        case "complex.create":
            return [_joined(operands, op.result.type)]
        case "complex.re" | "complex.im":
            return [_parts(*operands)[name == "complex.im"]]
        case "complex.constant":
            return [
                _joined(
                    [create("arith.constant", [], part.type, value=part) for part in op.value], op.result.type
                )
            ]
        case "arith.constant":
            both = with_parts_side_by_side(op)
            return [_joined(_apart(create(name, [], both.type, value=both), op.result.type), op.result.type)]
        case "func.return":
            func.return_([_side_by_side(value) if _is_complex(value) else value for value in operands])
            return []
        case _ if name in (*_TAKE_ANY_NUMBER, *_TERMINATORS):
            return _with_twice_as_many(op)
        case _ if name.startswith(_ONLY_MOVE):
            copies = [_for_one_part(op, part) for part in (0, 1)]
            return [_joined(copies, op.result.type) if _is_complex(op.result) else copies[0]]
    raise error_at(op, f"{name} is not supported on complex numbers; apply it to their two parts")


def _for_one_part(op: ir.OpView, part: int) -> ir.Value:
    copy = clone(op, {value: _parts(value)[part] for value in filter(_is_complex, op.operands)})
    if op.regions:
        end = terminator(body_of(copy))
        end.operands[0] = _parts(end.operands[0])[part]
    if _is_complex(copy.result):
        copy.result.set_type(_part_type(copy.result.type))
    return copy.result


def _with_twice_as_many(op: ir.OpView) -> Values:
    attributes = attributes_of(op)
    if name_of(op) == "linalg.generic":
        maps = zip(op.operands, op.indexing_maps, strict=True)
        attributes["indexing_maps"] = ir.ArrayAttr.get([map_ for value, map_ in maps for _ in _parts(value)])
        attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get(
            [len(_types(each)) for each in (op.inputs, op.outputs)]
        )
    new = ir.Operation.create(
        name_of(op), _types(op.results), _parts(*op.operands), attributes, regions=len(op.regions)
    )
    for source, target in zip(op.regions, new.regions, strict=True):
        for block in list(source):
            block.append_to(target)
            old = list(block.arguments)
            added = [block.add_argument(type_, op.location) for type_ in _types(old)]
            with ir.InsertionPoint.at_block_begin(block):
                for argument, value in zip(old, _regrouped(old, added), strict=True):
                    argument.replace_all_uses_with(value)
            for _ in old:
                block.erase_argument(0)
            _split_block(block)
    return _regrouped(op.results, new.results)
