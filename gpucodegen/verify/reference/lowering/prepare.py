"""From text to one function of known shapes, in which each op writes a tensor of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects.transform import interpreter

from gpucodegen.frameworks import microscaling
from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Shape
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.folds import expand_complex_arithmetic, pin_roundings
from gpucodegen.verify.reference.generics import GENERIC, Generic, copied, elementwise
from gpucodegen.verify.reference.lowering.complex_values import is_complex, joined, part_of, side_by_side
from gpucodegen.verify.reference.lowering.serial import replace_by_loops
from gpucodegen.verify.reference.lowering.slices import reshape_apart_from_slicing
from gpucodegen.verify.reference.lowering.tables import pass_tables
from gpucodegen.verify.reference.lowering.unlowered import replace_unlowered

ENTRY = "reference"


@dataclass(frozen=True)
class Known:
    """An integer argument whose value decides shapes."""

    number: int
    is_passed: bool = False  # It has a buffer too, which nothing reads.


_TOSA = (
    "func.func(tosa-to-scf,tosa-optional-decompositions,canonicalize,tosa-infer-shapes,"
    "tosa-make-broadcastable,tosa-to-linalg-named,tosa-to-linalg)",
    "tosa-to-arith{include-apply-rescale}",
    "tosa-to-tensor",
)
_DECOMPOSE = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!any) -> !any
    %parts = transform.structured.decompose_interface %softmax : (!any) -> !any
    %winograd = transform.structured.match ops{[
      "linalg.winograd_filter_transform", "linalg.winograd_input_transform",
      "linalg.winograd_output_transform"]} in %root : (!any) -> !any
    %loops = transform.structured.decompose_winograd_op %winograd : (!any) -> !any
    %packs = transform.structured.match ops{["linalg.pack"]} in %root : (!any) -> !pack
    transform.foreach %packs : !pack {
    ^bb0(%pack: !pack):
      %lowered:3 = transform.structured.lower_pack %pack {lowerPadLikeWithInsertSlice = false} : (!pack)
        -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transpose)
    }
    %unpacks = transform.structured.match ops{["linalg.unpack"]} in %root : (!any) -> !unpack
    transform.foreach %unpacks : !unpack {
    ^bb0(%unpack: !unpack):
      %lowered:4 = transform.structured.lower_unpack %unpack {lowerUnpadLikeWithExtractSlice = false}
        : (!unpack) -> (!transform.op<"tensor.empty">, !transpose,
                        !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    }
    transform.apply_patterns to %root {
      transform.apply_patterns.tensor.decompose_concat
      transform.apply_patterns.linalg.decompose_pad
    } : !any
    transform.yield
  }
}"""
_ALIASES = "!any = !transform.any_op\n" + "".join(
    f'!{name} = !transform.op<"linalg.{name}">\n' for name in ("pack", "unpack", "transpose")
)


def find_function(module: ir.Module, name: str) -> ir.Operation:
    """The public one, as another module of the file may have a helper of that name."""
    for op in ops.nested(module.operation, "func.func"):
        is_private = "sym_visibility" in op.attributes and op.attributes["sym_visibility"].value != "public"
        if op.attributes["sym_name"].value == name and not is_private:
            return op
    raise ValueError(f"there is no function named {name}")


def _keep_only_its_module(module: ir.Module, name: str) -> None:
    """A file may hold several modules, but only the outermost one is compiled here."""
    if (own := find_function(module, name).parent) != module.operation:
        others = list(module.body.operations)
        for op in list(own.regions[0].blocks[0].operations):
            module.body.append(op)
        for op in others:
            op.erase()


def prepare(
    module: ir.Module, name: str, arguments: Sequence[Shape | Known]
) -> tuple[ir.Operation, list[Array]]:
    """Leave only a function that calls `name`. Its arguments and results are all tensors, or memrefs.

    Its last arguments are the source's large constants, which are returned with it.
    """
    root = module.operation
    for op in reversed(ops.nested(root, "transform.named_sequence")):  # A schedule changes no meaning.
        op.erase()
    for dialect in ("arith", "cf", "complex", "linalg", "math", "scf", "tensor", "vector"):
        module.context.get_dialect_descriptor(dialect)
    replace_by_loops(root)
    pin_roundings(root)
    expand_complex_arithmetic(root)
    _keep_only_its_module(module, name)
    entry = _add_entry(module, find_function(module, name), arguments)
    reshape_apart_from_slicing(root)
    for op in ops.nested(root, "arith.xori"):  # Folding x ^ x aborts where its size is dynamic.
        if len(set(op.operands)) == 1:
            with ir.InsertionPoint(op):
                ops.replace(op, ops.make("arith.subi", op.operands, op.result.type))
    ops.run_passes(root, "inline", "symbol-dce")
    if ops.nested(entry, "func.call"):  # Those in a loop, whose function has affine ops.
        ops.run_passes(root, "lower-affine", "inline", "symbol-dce")
    entry.attributes["sym_name"] = ir.StringAttr.get(ENTRY)
    if any(op.name.startswith("tosa.") for op in ops.nested(root)):
        ops.run_passes(root, *_TOSA)
        pin_roundings(root)
    if microscaling.is_used_in(entry) and (op := microscaling.to_bytes(entry)):
        raise ValueError(f"it has {op.name} on a type of MXFP4")
    tables = pass_tables(entry)
    replace_unlowered(entry)
    ops.run_passes(root, "convert-elementwise-to-linalg", "canonicalize")
    for op in ops.nested(entry, "linalg.softmax"):  # Upstream's decomposition takes its two types to be one.
        with ir.InsertionPoint(op):
            op.operands[0] = ops.make("tensor.cast", [op.operands[0]], op.operands[1].type)
    schedule = ir.Module.parse(_ALIASES + _DECOMPOSE)
    interpreter.apply_named_sequence(entry, schedule.body.operations[0], schedule)
    ops.run_passes(root, "canonicalize", "cse", "linalg-generalize-named-ops")
    if any(is_complex(value.type) for value in ops.values_in(entry)):
        ops.run_passes(root, "convert-complex-to-standard", "canonicalize")
    _return_static_shapes(entry)
    return entry, tables


def separate_writes(entry: ir.Operation) -> None:
    """Make every copy an op, which can be limited to a tile. Those that bufferization adds cannot."""
    for loop in ops.nested(entry, "scf.while"):  # Upstream lets the values that it carries share a buffer.
        for op in (loop, *(ops.ops_of(region.blocks[0])[-1] for region in loop.regions)):
            with ir.InsertionPoint(op):
                for position, value in enumerate(op.operands):
                    op.operands[position] = copied(value) if ops.is_tensor(value) else value
    for op in ops.ops_of(ops.body_of(entry)):
        with ir.InsertionPoint(op):
            if op.name == "tensor.extract_slice":  # Reshaping a strided view would copy it.
                with ops.after(op):
                    ops.intercept(op.result, copied)
            elif op.name == GENERIC:
                generic = Generic(op)
                for output in generic.outputs:
                    start = op.operands[output]
                    op.operands[output] = (
                        ops.empty_like(start) if generic.overwrites(output) else copied(start)
                    )
            elif op.name == "tensor.insert_slice":
                op.operands[1] = copied(op.operands[1])
            elif op.name == "arith.constant" and ops.is_tensor(op.result):
                _fill_splat(op)


def _add_entry(module: ir.Module, callee: ir.Operation, arguments: Sequence[Shape | Known]) -> ir.Operation:
    for op in ops.nested(module.operation, "func.func"):
        op.attributes["sym_visibility"] = ir.StringAttr.get("private")
    with ir.InsertionPoint(callee):
        entry = ops.function(f"{ENTRY} of {callee.attributes['sym_name'].value}", [], []).operation
    del entry.attributes["sym_visibility"]
    block, signature = entry.regions[0].blocks.append(), callee.attributes["function_type"].value
    if len(arguments) != len(signature.inputs):
        raise ValueError(
            f"it takes {len(signature.inputs)} arguments, where launch.json has {len(arguments)}"
        )
    with ir.InsertionPoint(block):
        operands = [_pass(block, *each) for each in zip(arguments, signature.inputs, strict=True)]
        symbol = ir.FlatSymbolRefAttr.get(callee.attributes["sym_name"].value)
        results = ir.Operation.create("func.call", signature.results, operands, {"callee": symbol}).results
        ops.emit("func.return", *map(_as_tensor, results))
    ops.retype_function(entry)
    return entry


def _pass(block: ir.Block, argument: Shape | Known, type_: ir.Type) -> ir.Value:
    if isinstance(argument, Known):
        if argument.is_passed:
            block.add_argument(ir.RankedTensorType.get([], type_), ir.Location.current)
        return ops.integer(argument.number, type_)
    if isinstance(type_, ir.MemRefType):
        return block.add_argument(type_, ir.Location.current)
    declared = [*(type_.shape if ops.is_shaped(type_) else []), *[2] * is_complex(type_)]
    if len(declared) != len(argument) or any(0 <= n != m for n, m in zip(declared, argument, strict=True)):
        raise ValueError(f"it takes {type_}, where launch.json has the shape {argument}")
    tensor = block.add_argument(ir.RankedTensorType.get(list(argument), part_of(type_)), ir.Location.current)
    name = "tensor.cast" if ops.is_shaped(type_) else "tensor.extract"
    return ops.make(name, [joined(tensor) if is_complex(type_) else tensor], type_)


def _as_tensor(value: ir.Value) -> ir.Value:
    if not ops.is_tensor(value):
        value = ops.make("tensor.from_elements", [value], ir.RankedTensorType.get([], value.type))
    return side_by_side(value) if is_complex(value.type) else value


def _return_static_shapes(entry: ir.Operation) -> None:
    end = ops.nested(entry, "func.return")[-1]
    for position, value in enumerate(end.operands):
        if (cast := ops.producer(value)) and cast.name == "tensor.cast" and ops.is_static(cast.operands[0]):
            end.operands[position] = cast.operands[0]
    ops.retype_function(entry)


def _fill_splat(constant: ir.Operation) -> None:
    value = constant.attributes["value"]
    if isinstance(value, ir.DenseElementsAttr) and value.is_splat:
        type_ = constant.result.type
        scalar = ops.make("arith.constant", [], type_.element_type, value=value.get_splat_value())
        ops.replace(constant, elementwise([], ops.empty_like(constant.result), lambda: scalar).result)
