"""Loops and branches, as those of the scf dialect."""

from mlir import ir

from gpucodegen.frameworks.builders.ops import Values, compare, last_in, unwrapped


def _moved(source: ir.Region, target: ir.Region, terminator: str = "scf.yield") -> None:
    (block,) = source.blocks
    end = last_in(block)
    with ir.InsertionPoint(end):
        operands = (
            [unwrapped(end.operands[0]), *block.arguments] if terminator == "scf.condition" else end.operands
        )
        ir.Operation.create(terminator, [], list(operands))
    end.erase()
    block.append_to(target)


def while_(op: ir.Operation) -> Values:
    loop = ir.Operation.create("scf.while", list(op.results.types), list(op.operands), regions=2)
    _moved(op.regions[0], loop.regions[0], "scf.condition")
    _moved(op.regions[1], loop.regions[1])
    return list(loop.results)


def if_(op: ir.Operation) -> Values:
    choice = ir.Operation.create("scf.if", list(op.results.types), [unwrapped(op.operands[0])], regions=2)
    for source, target in zip(op.regions, choice.regions, strict=True):
        _moved(source, target)
    return list(choice.results)


def case(op: ir.Operation, number: int = 0) -> Values:
    """An index that is out of range takes the last branch."""
    if number + 1 == len(op.regions):
        *ops, end = op.regions[number].blocks[0].operations
        for inner in ops:
            ir.InsertionPoint.current.insert(inner.operation.detach_from_parent())
        return list(end.operands)
    is_this = compare("eq", unwrapped(op.operands[0]), number)
    choice = ir.Operation.create("scf.if", list(op.results.types), [is_this], regions=2)
    _moved(op.regions[number], choice.regions[0])
    with ir.InsertionPoint(choice.regions[1].blocks.append()):
        ir.Operation.create("scf.yield", [], list(case(op, number + 1)))
    return list(choice.results)
