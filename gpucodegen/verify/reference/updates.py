"""A dispatch that stores to parts of buffers, as two functions with plain results.

    generic: if %c: memref.store %v, %cache[%i]      ->      generic: yield %v
                                                             generic: yield %c ? %i : -1

Each result has an element for each point of the root's loops, so any box of it can be computed alone.
"""

from collections.abc import Callable

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.function import upstream
from gpucodegen.verify.reference.generics import GENERIC, Generic, create_generic
from gpucodegen.verify.reference.lowering.loops import choose
from gpucodegen.verify.reference.lowering.prepare import find_function

NOWHERE = -1
UPDATED = "gcg.updated"


def with_stored_values(text: str, name: str) -> str:
    """The function's own results, and then the values that it stores to each updated buffer."""
    return _rewritten(text, name, lambda store: store.operands[0], keeps_results=True)


def with_stored_positions(text: str, name: str) -> str:
    """Only where each of those values goes, or NOWHERE."""
    return _rewritten(text, name, _position, keeps_results=False)


def _position(store: ir.Operation) -> ir.Value:
    if store.parent.name == GENERIC:
        return store.operands[2]
    return choose(store.parent.operands[0], store.operands[2], ops.integer(NOWHERE))


def _rewritten(text: str, name: str, pick: Callable[[ir.Operation], ir.Value], keeps_results: bool) -> str:
    with upstream(ir.Context(), name):
        module = ir.Module.parse(text)
        function = find_function(module, name)
        end = ops.ops_of(ops.body_of(function))[-1]
        pairs = zip(ops.body_of(function).arguments, function.attributes["arg_attrs"], strict=True)
        stores = [_store_to(buffer) for buffer, facts in pairs if UPDATED in facts]
        picked = []
        for store, root in stores:
            with ir.InsertionPoint.at_block_terminator(root.block):
                picked.append((root, pick(store)))
            store.erase()
        with ir.InsertionPoint(end):
            results = [*(end.operands if keeps_results else ()), *(_yielding(*each) for each in picked)]
            ops.emit("func.return", *results)
        end.erase()
        for op in {root.op for root, _ in picked}:
            if not any(map(ops.users, op.results)):
                op.erase()
        ops.retype_function(function)
        return str(function)


def _store_to(buffer: ir.Value) -> tuple[ir.Operation, Generic]:
    """With its root. Products that run side by side have one each."""
    match [user for user in ops.users(buffer) if user.name == "memref.store"]:
        case [store] if root := next(
            (op for op in (store.parent, store.parent.parent) if op.name == GENERIC), None
        ):
            return store, Generic(root)
    raise ValueError(f"it must have one store to each {UPDATED} buffer, in the body of a linalg op")


def _yielding(root: Generic, value: ir.Value) -> ir.Value:
    """A copy of the root that computes only this value of its body, from only the inputs that it needs."""
    needed, output = ops.behind(value), root.input_count
    kept = [number for number in range(output) if root.block.arguments[number] in needed]
    result = ops.empty_like(root.operands[output], value.type)
    op = create_generic(
        [root.operands[number] for number in kept],
        [result],
        [root.maps[number] for number in (*kept, output)],
        root.reduces,
    )
    copies = dict(zip((root.block.arguments[n] for n in kept), ops.body_of(op).arguments, strict=False))
    with ir.InsertionPoint(ops.body_of(op)):
        for inner in (each for each in ops.ops_of(root.block) if not needed.isdisjoint(each.results)):
            copy = inner.clone().operation
            for user in (copy, *ops.nested(copy)):
                for position, operand in enumerate(user.operands):
                    user.operands[position] = copies.get(operand, operand)
            copies.update(zip(inner.results, copy.results, strict=True))
        ops.emit("linalg.yield", copies.get(value, value))
    return op.result
