"""Makes the lowered function safe on any input: it reports what would crash it, and goes on."""

from mlir import ir

from gpucodegen.verify.reference import ops

STRAY_GATHER = "a gather is out of range"
ZERO_DIVISOR = "an integer is divided by zero"
GATHER = "gather"  # The location of a load that was a tensor.extract.
DIVISIONS = tuple(
    f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)
_NOT_EQUAL, _UNSIGNED_LESS = 1, 6


def add_guards(entry: ir.Operation, flags: ir.Value) -> list[str]:
    """Returns the meaning of each word of `flags`, which the function sets to one when that happens."""
    problems = [STRAY_GATHER, ZERO_DIVISOR]
    for op in ops.nested(entry, "cf.assert", "memref.load", *DIVISIONS):
        with ir.InsertionPoint(op):
            if op.name == "cf.assert":
                problems.append(f"an assertion fails: {op.attributes['msg'].value}")
                _when(op.operands[0], None, (flags, len(problems) - 1))
                op.erase()
            elif op.name in DIVISIONS:
                divisor = op.operands[1]
                is_safe = _compare(_NOT_EQUAL, divisor, ops.integer(0, divisor.type))
                _when(is_safe, op, (flags, problems.index(ZERO_DIVISOR)))
            elif len(op.operands) > 1 and op.location == ir.Location.name(GATHER):
                _when(_is_inside(*op.operands), op, (flags, problems.index(STRAY_GATHER)))
    return problems


def _is_inside(memory: ir.Value, *indices: ir.Value) -> ir.Value:
    inside = ops.integer(1, ir.IntegerType.get_signless(1))
    for axis, index in enumerate(indices):
        extent = ops.make("memref.dim", [memory, ops.integer(axis)], index.type)
        inside = ops.make("arith.andi", [inside, _compare(_UNSIGNED_LESS, index, extent)], inside.type)
    return inside


def _compare(predicate: int, a: ir.Value, b: ir.Value) -> ir.Value:
    return ops.make(
        "arith.cmpi", [a, b], ir.IntegerType.get_signless(1), predicate=ops.integer_attribute(predicate)
    )


def _when(condition: ir.Value, op: ir.Operation | None, flag: tuple[ir.Value, int]) -> None:
    """Run `op` only if the condition holds. If not, set the flag and give zero."""
    types = [op.result.type] if op else []
    branch = ir.Operation.create("scf.if", types, [condition], regions=2)
    then, otherwise = (region.blocks.append() for region in branch.regions)
    if op:
        op.result.replace_all_uses_with(branch.result)
        then.append(op)
    with ir.InsertionPoint(then):
        ops.emit("scf.yield", *(op.results if op else []))
    with ir.InsertionPoint(otherwise):
        ops.emit("memref.store", ops.integer(1), flag[0], ops.integer(flag[1]))
        ops.emit("scf.yield", *map(_zero, types))


def _zero(type_: ir.Type) -> ir.Value:
    if isinstance(type_, ir.ComplexType):
        return ops.make("complex.create", [_zero(type_.element_type)] * 2, type_)
    if isinstance(type_, ir.VectorType):
        return ops.make("vector.broadcast", [_zero(type_.element_type)], type_)
    if isinstance(type_, ir.FloatType):
        return ops.make("arith.constant", [], type_, value=ir.FloatAttr.get(type_, 0.0))
    return ops.integer(0, type_)
