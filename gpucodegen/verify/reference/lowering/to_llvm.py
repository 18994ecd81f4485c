"""Upstream's lowering to scalar loops and LLVM IR, with each op's loop bounds read from a table."""

from dataclasses import dataclass
from functools import partial

from mlir import ir
from mlir.dialects.llvm import translate_module_to_llvmir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import GENERIC, Generic, elementwise
from gpucodegen.verify.reference.lowering.demand import is_limitable
from gpucodegen.verify.reference.lowering.guards import INDEXED, add_guards
from gpucodegen.verify.reference.lowering.pauses import add_pauses
from gpucodegen.verify.reference.lowering.prepare import ENTRY, find_function
from gpucodegen.verify.reference.lowering.releases import add_releases

ALLOCATE = "_mlir_memref_to_llvm_aligned_alloc"

_OPS_IN_A_BLOCK = 200
_BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
    " allow-return-allocs-from-loops}"
)
_TO_LLVM = (
    "scf-forall-to-for",
    "expand-strided-metadata",
    "lower-affine",
    "arith-expand",
    "convert-scf-to-cf",
    "finalize-memref-to-llvm{use-generic-functions use-aligned-alloc}",
    "convert-math-to-funcs",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
)


@dataclass(frozen=True)
class Lowered:
    """The last two arguments are the table of bounds, and a flag for each of `problems` and the filler."""

    llvm_ir: str
    offsets: dict[int, int]  # By an op's place: where its loops' starts and stops are in the table.
    table_size: int
    problems: list[str]
    pauses: set[int]


def lower(module: ir.Module) -> Lowered:
    root, entry = module.operation, find_function(module, ENTRY)
    ranks = _name_ops(entry)
    ops.run_passes(root, _BUFFERIZE)
    add_releases(entry)
    pauses = add_pauses(entry)  # Each comes at once after its op, and so before a release.
    _copy_with_loops(entry)
    ops.run_passes(root, "convert-linalg-to-loops")

    words = ir.MemRefType.get([ir.ShapedType.get_dynamic_size()], ir.IndexType.get())
    table, flags = (ops.body_of(entry).add_argument(words, ir.Location.current) for _ in range(2))
    offsets = _read_bounds(entry, ranks, table)
    problems = add_guards(entry, flags)
    _store_in_whole_bytes(entry)
    ops.retype_function(entry)
    entry.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
    _split_into_blocks(entry)
    _to_llvm(root)
    size = 2 * sum(ranks.values())
    return Lowered(translate_module_to_llvmir(root), offsets, size, problems, pauses)


def _split_into_blocks(entry: ir.Operation) -> None:
    """Lowering a loop moves all that follows it in its block, which for a model takes gigabytes."""
    body = ops.ops_of(first := ops.body_of(entry))
    following = None
    for start in reversed(range(0, len(body), _OPS_IN_A_BLOCK)):
        block = first.create_after() if start else first
        for op in body[start : start + _OPS_IN_A_BLOCK] if start else ():
            block.append(op)
        if following is not None:
            ir.Operation.create("cf.br", successors=[following], ip=ir.InsertionPoint(block))
        following = block


def _to_llvm(root: ir.Operation) -> None:
    ops.run_passes(root, *_TO_LLVM)
    for function in ops.nested(root, "llvm.func"):
        # Inlining the arithmetic on pairs would take longer than running it.
        function.attributes["no_inline"] = ir.UnitAttr.get()


def _name_ops(entry: ir.Operation) -> dict[int, int]:
    """Loops inherit their op's location, and that is how they are found. Returns how many each op has."""
    for op in ops.nested(entry):
        is_indexed = op.name in ("tensor.extract", "tensor.insert")
        op.location = ir.Location.name(INDEXED) if is_indexed else ir.Location.unknown()
    ranks = {}
    for place, op in enumerate(ops.ops_of(ops.body_of(entry))):
        if is_limitable(op):
            op.location = ir.Location.name(str(place))
            ranks[place] = len(Generic(op).reduces) if op.name == GENERIC else op.operands[0].type.rank
    return ranks


def _copy_with_loops(entry: ir.Operation) -> None:
    for op in ops.nested(entry, "memref.copy"):
        with ir.InsertionPoint(op):
            elementwise([op.operands[0]], op.operands[1], lambda element: element).location = op.location
        op.erase()


def _read_bounds(entry: ir.Operation, ranks: dict[int, int], table: ir.Value) -> dict[int, int]:
    """Bufferization may copy an op's destination first, under the op's name. That copy runs whole."""
    loops = (op for op in ops.ops_of(ops.body_of(entry)) if op.name == "scf.for")
    named = (op for op in loops if op.location.is_a_name() and op.location.name_str != INDEXED)
    offsets, used = {}, 0
    for place, outermost in {int(op.location.name_str): op for op in named}.items():
        offsets[place] = used
        with ir.InsertionPoint(outermost):
            for loop in [outermost, *ops.nested(outermost, "scf.for")][: ranks[place]]:
                for bound in range(2):
                    at = ops.integer(used)
                    loop.operands[bound] = ops.make("memref.load", [table, at], at.type)
                    used += 1
    return offsets


def _store_in_whole_bytes(entry: ir.Operation) -> None:
    """As the kernels' buffers do. MLIR builds differ on how narrower integers lie in memory."""
    byte = ir.IntegerType.get_signless(8)
    for value in ops.values_in(entry):
        if not (ops.is_shaped(value.type) and _is_narrow(value.type.element_type)):
            continue
        op, wide = ops.producer(value), ops.with_element(value.type, byte)
        if op and op.name == "memref.get_global":  # LLVM gives each of its elements a byte already.
            with ops.after(op):
                ops.intercept(value, partial(_convert, "builtin.unrealized_conversion_cast", wide))
        else:
            value.set_type(wide)
    for op in ops.nested(entry, "memref.load", "memref.store"):
        if op.name == "memref.load" and _is_narrow(op.result.type):
            with ops.after(op):
                ops.intercept(op.result, partial(_convert, "arith.trunci", op.result.type))
            op.result.set_type(byte)
        elif op.name == "memref.store" and _is_narrow(op.operands[0].type):
            with ir.InsertionPoint(op):
                widen = "arith.extui" if op.operands[0].type.width == 1 else "arith.extsi"
                op.operands[0] = _convert(widen, byte, op.operands[0])


def _convert(name: str, type_: ir.Type, value: ir.Value) -> ir.Value:
    return ops.make(name, [value], type_)


def _is_narrow(type_: ir.Type) -> bool:
    return isinstance(type_, ir.IntegerType) and type_.width < 8
