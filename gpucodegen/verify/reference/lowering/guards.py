"""Makes the lowered function safe on any input: it reports what would crash it, and goes on."""

from functools import partial, reduce

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.lowering.loops import Values, choose, combine, compare, negated, only_if

STRAY_GATHER = "a gather is out of range"
STRAY_SCATTER = "a scatter is out of range"
STRAY_SLICE = "a slice is out of range"
OUT_OF_RANGE = (STRAY_GATHER, STRAY_SCATTER, STRAY_SLICE)  # A kernel must fail an assertion for these.
ZERO_DIVISOR = "an integer is divided by zero"
INDEXED = "indexed"  # The location of a load or a store that was a tensor.extract or a tensor.insert.
FILLER = -1  # The last word of the flags is an input: whether a gather out of range gives zero, or nonsense.
DIVISIONS = tuple(
    f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)


def require(condition: ir.Value, problem: str) -> None:
    ir.Operation.create("cf.assert", [], [condition], {"msg": ir.StringAttr.get(problem)})


def add_guards(entry: ir.Operation, flags: ir.Value) -> list[str]:
    """Returns the meaning of each word of `flags`, which the function sets to one when that happens."""
    guarded = ops.nested(entry, "cf.assert", "memref.load", "memref.store", *DIVISIONS)
    asserted = [_problem_of(op) for op in guarded if op.name == "cf.assert"]
    # An assertion of the source's own comes first: it may be there to forestall the others.
    problems = list(dict.fromkeys([*asserted, *OUT_OF_RANGE, ZERO_DIVISOR]))

    def report(is_right: ir.Value, problem: str) -> None:
        only_if(negated(is_right), partial(_set, flags, problems.index(problem)), [])

    for op in guarded:
        with ir.InsertionPoint(op):
            if op.name == "cf.assert":
                report(op.operands[0], _problem_of(op))
                op.erase()
            elif op.name in DIVISIONS:
                divisor = op.operands[1]
                report(is_safe := compare("!=", divisor, ops.integer(0, divisor.type)), ZERO_DIVISOR)
                _run_only_if(is_safe, op, flags, len(problems))
            elif op.location == ir.Location.name(INDEXED):
                is_store, block = op.name == "memref.store", op.block
                is_inside = _is_inside(*list(op.operands)[is_store:])
                results = _run_only_if(is_inside, op, flags, len(problems))
                with ir.InsertionPoint.at_block_terminator(block):
                    if is_store:
                        report(is_inside, STRAY_SCATTER)
                    else:
                        report(combine("ori", is_inside, _is_dropped(results[0], block)), STRAY_GATHER)
    return problems


def _problem_of(assertion: ir.Operation) -> str:
    message: str = assertion.attributes["msg"].value
    return message if message in OUT_OF_RANGE else f"an assertion fails: {message}"


def _is_dropped(read: ir.Value, block: ir.Block) -> ir.Value:
    """Whether every path from a value to the end of its block passes the unselected side of a select."""
    yes, no = _truth(True), _truth(False)
    reaches, dropped = {read: yes}, yes  # For each value, whether the read one has a say in it.
    for op in ops.ops_of(block):
        operands = [each for inner in (op, *ops.nested(op)) for each in inner.operands]
        if reaches.keys().isdisjoint(operands):
            continue
        says = [reaches.get(each, no) for each in operands]
        if op.name == "arith.select":
            says = [says[0], choose(op.operands[0], *says[1:])]
        say = reduce(partial(combine, "ori"), says)
        reaches.update(dict.fromkeys(op.results, say))
        if not len(op.results):
            dropped = combine("andi", dropped, negated(say))
    return dropped


def _truth(value: bool) -> ir.Value:
    return ops.integer(value, ir.IntegerType.get_signless(1))


def _set(flags: ir.Value, flag: int) -> Values:
    ops.emit("memref.store", ops.integer(1), flags, ops.integer(flag))
    return []


def _is_inside(memory: ir.Value, *indices: ir.Value) -> ir.Value:
    inside = _truth(True)
    for axis, index in enumerate(indices):
        extent = ops.make("memref.dim", [memory, ops.integer(axis)], index.type)
        inside = combine("andi", inside, compare("unsigned <", index, extent))
    return inside


def _run_only_if(condition: ir.Value, op: ir.Operation, flags: ir.Value, filler: int) -> Values:
    """Returns what takes the place of its results, which otherwise are as the filler says."""
    types = [each.type for each in op.results]
    branch = ir.Operation.create("scf.if", types, [condition], regions=2)
    then, otherwise = (region.blocks.append() for region in branch.regions)
    for old, new in zip(op.results, branch.results, strict=True):
        old.replace_all_uses_with(new)
    then.append(op)
    with ir.InsertionPoint(then):
        ops.emit("scf.yield", *op.results)
    with ir.InsertionPoint(otherwise):
        word = ops.make("memref.load", [flags, ops.integer(filler)], ir.IndexType.get())
        is_nonsense = compare("!=", word, ops.integer(0))
        ops.emit("scf.yield", *(_filler(is_nonsense, each) for each in types))
    return list(branch.results)


def _filler(is_nonsense: ir.Value, type_: ir.Type) -> ir.Value:
    """All ones are a NaN in most float types."""
    if isinstance(type_, ir.ComplexType):
        return ops.make("complex.create", [_filler(is_nonsense, type_.element_type)] * 2, type_)
    if isinstance(type_, ir.VectorType):
        return ops.make("vector.broadcast", [_filler(is_nonsense, type_.element_type)], type_)
    if isinstance(type_, ir.FloatType):
        return ops.make(
            "arith.bitcast", [_filler(is_nonsense, ir.IntegerType.get_signless(type_.width))], type_
        )
    return choose(is_nonsense, ops.integer(-1, type_), ops.integer(0, type_))
