"""A function's dispatches, and the plan by which the host launches them."""

import hashlib
from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.frontend.decompose.complex_numbers import declared_type
from gpucodegen.compiler.frontend.fusion.segments import fuse_segment
from gpucodegen.compiler.frontend.graph.bounds_checks import assertions_in
from gpucodegen.compiler.frontend.graph.host_program import Buffer, segments_in
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, Constant, bytes_in, underlying
from gpucodegen.compiler.frontend.graph.preserved_kernel import PreservedKernel
from gpucodegen.compiler.frontend.graph.scalars import Assertion, Node, Verbatim
from gpucodegen.compiler.frontend.outline.buffer_coalescing import coalesce_buffers
from gpucodegen.compiler.frontend.outline.buffer_reuse import assign_temporaries
from gpucodegen.compiler.frontend.outline.host_steps import StepWriter
from gpucodegen.compiler.frontend.outline.names import DispatchNames
from gpucodegen.compiler.frontend.read.function import Graph, name_of_value
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.symbolic.shapes import Shape
from gpucodegen.formats.options import Options
from gpucodegen.runtime.plan import Allocation, Function, LargeTemporary, Tensor
from gpucodegen.runtime.plan import Constant as ConstantFile

_MANY_TIMES, _LARGE_BYTES = 4, 1 << 25  # A temporary that is both is worth the user's notice.


def split_into_dispatches(
    graph: Graph, names: DispatchNames, options: Options
) -> tuple[Function, dict[str, bytes]]:
    """Write the dispatches at the insertion point. Returns the plan, and the files of its constants."""
    *earlier, last = segments_in(graph.program)
    results = [underlying(node) for node in graph.results]
    homes = coalesce_buffers(
        graph.program, [graph.arguments[n] for n in graph.marks.in_place.values()], results
    )
    fused_segments = {segment: fuse_segment(segment, options) for segment in earlier}
    fused_segments[last] = fuse_segment(last, options, results)
    kernels = [kernel for fused in fused_segments.values() for kernel in fused.kernels]
    read = [*results, *(node for fused in fused_segments.values() for node in fused.inputs)]
    outputs = list(dict.fromkeys(node for node in results if isinstance(node, Computed | Buffer)))
    constants = list(dict.fromkeys(node for node in read if isinstance(node, Constant)))

    buffers: dict[Node, str] = {}
    for prefix, nodes in (("arg", graph.arguments), ("out", outputs), ("const", constants)):
        buffers.update((node, f"{prefix}{number}") for number, node in enumerate(nodes))
    buffers.update((node, buffers[home]) for node, home in homes.items())
    files = {node: f"constants/{hashlib.sha256(node.data).hexdigest()[:32]}.bin" for node in constants}

    name, type_ = graph.function.sym_name.value, declared_type(graph.function)
    assertions = _assertions(kernels)
    unchanged = set(graph.marks.parameters.values()) - set(graph.marks.in_place.values())
    writer = StepWriter(names, fused_segments, assertions, buffers, {graph.arguments[n] for n in unchanged})
    steps = [*graph.checks, *writer.steps(graph.program)]
    arguments = list(map(_tensor, map(buffers.__getitem__, graph.arguments), type_.inputs, graph.signature))
    for number, value in graph.values.items():
        arguments[number]["value"] = str(value)
    for number, argument in enumerate(arguments):
        if name_of_value(number) in graph.bounds.arguments:
            argument["checked_as"] = name_of_value(number)
    for parameter, number in graph.marks.parameters.items():
        arguments[number]["parameter"] = parameter
    for number in graph.marks.in_place.values():
        arguments[number]["in_place"] = True
    plan = Function(
        name=name,
        arguments=arguments,
        results=list(
            map(_tensor, map(buffers.__getitem__, results), type_.results, (n.shape for n in graph.results))
        ),
        outputs=[Allocation(buffer=buffers[n], bytes=bytes_in(n.shape, n.type).as_size()) for n in outputs],
        temporaries=assign_temporaries(steps, writer.temporaries),
        constants=[ConstantFile(buffer=buffers[node], file=files[node]) for node in constants],
        assertions=[each.message for each in assertions],
        steps=steps,
    )
    if assertions:
        plan["assertion_sources"] = [each.source or "" for each in assertions]
        if all(map(_stays_in_bounds, kernels)):
            plan["stays_in_bounds"] = True
    if large := _large_temporaries(writer.stored, [*graph.arguments, *outputs, *constants]):
        plan["large_temporaries"] = large
    if graph.bounds.on_arguments:
        plan["argument_checks"] = list(graph.bounds.on_arguments.values())
    return plan, {files[node]: node.data for node in constants}


def _large_temporaries(temporaries: Sequence[Node], others: Sequence[Node]) -> list[LargeTemporary]:
    """The largest of each source op. Only static sizes are compared."""
    sizes = [bytes_in(each.shape, each.type).constant for each in others]
    if None in sizes:
        return []
    found: dict[str, int] = {}
    for node in temporaries:
        source = (node.source if isinstance(node, Computed) else None) or ""
        found[source] = max(found.get(source, 0), bytes_in(node.shape, node.type).constant or 0)
    total = max(sum(filter(None, sizes)), 1)
    return [
        LargeTemporary(bytes=size, times=size // total, source=source)
        for source, size in found.items()
        if size >= max(_MANY_TIMES * total, _LARGE_BYTES)
    ]


def _stays_in_bounds(kernel: Kernel) -> bool:
    """Whether it ends, and keeps to its buffers, on any data. Every access that import writes has a guard."""
    loops = (
        part.result.owner
        for body in kernel.bodies.values()
        for part in body.walk()
        if isinstance(part, Verbatim)
    )
    may_not_end = any(name_of(op) == "scf.while" or ops_in(op, "scf.while") for op in loops)
    return not (may_not_end or isinstance(kernel, PreservedKernel))


def _assertions(kernels: Sequence[Kernel]) -> list[Assertion]:
    bodies = (body for kernel in kernels for body in kernel.bodies.values())
    return list(dict.fromkeys(each for body in reversed(list(bodies)) for each in assertions_in(body)))


def _tensor(buffer: str, type_: ir.Type, shape: Shape) -> Tensor:
    element = element_of(type_)
    sizes = shape[:-1] if isinstance(element, ir.ComplexType) else shape
    return Tensor(buffer=buffer, type=str(element), shape=[size.as_size() for size in sizes])
