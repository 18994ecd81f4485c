"""Recognising an elementwise op that reads along one loop and writes along another."""

from gpucodegen.compiler.ir.generic import Generic


def transposed_loops(op: Generic) -> tuple[int, int] | None:
    """The loop that runs with memory in every input that spans both, and the one that does in the result."""
    if op.rank < 2:
        return None
    written = op.outputs[0].loops[-1]
    read = {each.loops[-1] for each in op.inputs if written in each.loops and len(each.loops) > 1}
    return (min(read), written) if len(read) == 1 and written not in read else None
