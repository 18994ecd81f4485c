"""Leaves out the variants that a sample's sizes do not launch. A dynamic dispatch may have seven."""

from collections.abc import Iterator, Mapping, Sequence

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed, printed
from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import HostStep
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.verify.sizes import dispatches_in


def pruned(configured: bytes, shapes: Sequence[Sequence[int]]) -> bytes:
    sizes = {f"arg{n}_dim{axis}": size for n, shape in enumerate(shapes) for axis, size in enumerate(shape)}
    with parsed(configured) as module:
        (function,) = attributes.get(module.operation, attributes.PLAN)
        function["steps"] = list(_taken(function["steps"], sizes))
        attributes.put(module.operation, attributes.PLAN, [function])
        launched = dispatches_in(function["steps"])
        for dispatch in list(module.body.operations):
            if dispatch.sym_name.value not in launched:
                dispatch.operation.erase()
        return printed(module)


def _taken(steps: Sequence[HostStep], sizes: Mapping[str, int]) -> Iterator[HostStep]:
    for step in steps:
        if step["kind"] != "branch":
            yield step
            continue
        try:
            side = step["then"] if evaluate(step["condition"], sizes) else step["otherwise"]
        except UserError:  # It depends on data.
            yield step
        else:
            yield from _taken(side, sizes)
