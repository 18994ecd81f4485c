"""Cutting a graph into compiled pieces, around the ops that must run in PyTorch.

    a = mm(x, w); b = relu(a)             (b,) = piece(x, w)
    c = lgamma(b)                ->       c = lgamma(b)
    d = add(c, b)                         (d,) = piece(c, b)

A run of ops is tried whole. If that fails it is cut at the op that the error names, or else in half, and an
op is left to PyTorch only if it fails alone.
"""

import logging
import operator
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import torch

from gpucodegen.jit.torch.compiler import Compiler, Failure
from gpucodegen.jit.torch.devices import DEVICE_TYPES, allows_tf32, f32_product_in, placement_for
from gpucodegen.jit.torch.lowering.graph import Refused, Signature, lower
from gpucodegen.jit.torch.lowering.nodes import (
    Node,
    example,
    is_compact,
    is_free,
    order_of,
    readers,
    sources,
    tensors_of,
)
from gpucodegen.jit.torch.lowering.registry import LOWERINGS, ops_named
from gpucodegen.jit.torch.mutations import WRITE, hoist_writes, may_alias
from gpucodegen.jit.torch.outer_graph import OuterGraph
from gpucodegen.jit.torch.piece import Piece
from gpucodegen.jit.torch.training import draw_seeds_first

log = logging.getLogger("gpucodegen")

_READ_STORAGE = frozenset(ops_named("as_strided as_strided_copy as_strided_scatter"))


def partitioned(module: Any, compiler: Compiler) -> Any:
    """A module that gives the same results."""
    module.graph.eliminate_dead_code()
    hoist_writes(module.graph)
    return _Partition(module, compiler).result(draw_seeds_first(module.graph))


class _Partition:
    def __init__(self, module: Any, compiler: Compiler) -> None:
        self._module, self._compiler, self._outer = module, compiler, OuterGraph(module)
        self._refusals: dict[object, str] = {}  # So that each layer's copy of an op does not fail again.
        self._reported: set[object] = set()

    def result(self, seeds: Sequence[Node]) -> Any:
        for node in seeds:
            self._outer.copy(node)
        ops = [node for node in self._module.graph.nodes if node.op == "call_function" and node not in seeds]
        pending = list(self._runs([op for op in ops if not (is_free(op) or op.target is operator.getitem)]))
        while pending:
            pending[:1] = filter(None, self._place(pending[0]))
        return self._outer.finish()

    def _runs(self, ops: Sequence[Node]) -> Iterator[list[Node]]:
        """One build has one device, and one answer to whether TF32 is allowed."""
        run, known = list[Node](), dict[str, Any]()
        for op in ops:
            needs = {"device": _device_of(op)}
            if (kind := f32_product_in(op)) and needs["device"].type in DEVICE_TYPES:
                needs["tf32"] = allows_tf32([kind], placement_for(needs["device"], self._compiler.target))
            if any(known.get(key, need) != need for key, need in needs.items()):
                yield run
                run, known = [], {}
            run.append(op)
            known |= needs
        yield from [run] if run else []

    def _place(self, ops: list[Node]) -> list[list[Node]]:
        """Adds them to the outer graph, or returns the parts to try instead."""
        for op in ops:
            if reason := _obstacle(op) or (self._refusals and self._refusals.get(_likeness(op))):
                return self._leave(op, reason) if len(ops) == 1 else _around(op, ops)
        try:
            return self._compile(ops)
        except Refused as refusal:
            return self._leave(ops[0], str(refusal)) if len(ops) == 1 else _around(refusal.node, ops)

    def _compile(self, ops: list[Node]) -> list[list[Node]]:
        signature = _signature_of([each for op in ops for each in _with_parts(op)])
        source = lower(ops, signature, self._outer.symbols, self._compiler.keeps_sources)
        placement = placement_for(_device_of(ops[0]), self._compiler.target)
        kinds = set(filter(None, map(f32_product_in, ops)))
        programs = cache(partial(self._compiler.program, source.text, placement))
        try:
            programs(allows_tf32(kinds, placement))
        except Failure as failure:
            log.info("gpucodegen: %d ops from %s on failed together: %s", len(ops), ops[0].target, failure)
            if len(ops) == 1:
                self._refusals[_likeness(ops[0])] = str(failure).splitlines()[0]
                return [ops]
            if blamed := source.node_at(failure.line):
                return _around(blamed, ops)
            return [ops[: len(ops) // 2], ops[len(ops) // 2 :]]
        # No guard of the graph's sees cuDNN's setting change.
        piece = Piece(signature, placement, lambda: programs(allows_tf32(kinds, placement)))
        self._outer.call(piece, signature, source.numbers)
        return []

    def _leave(self, op: Node, reason: str) -> list[list[Node]]:
        if _device_of(op) and (op.target, reason) not in self._reported:
            self._reported.add((op.target, reason))
            log.warning("gpucodegen: %s runs in PyTorch: %s", op.target, reason)
        for node in _with_parts(op):
            self._outer.copy(node)
        return []


def _around(op: Node, ops: list[Node]) -> list[list[Node]]:
    place = ops.index(op)
    return [ops[:place], [op], ops[place + 1 :]]


def _with_parts(op: Node) -> list[Node]:
    """An op with several results, and the nodes that pick them."""
    parts = (user for user in op.users if user.target is operator.getitem)
    return [op, *(each for part in parts for each in _with_parts(part))]


def _device_of(op: Node) -> Any:
    """That of its results. An assertion has none, and goes by its operand."""
    return next((tensor.device for node in (op, *op.all_input_nodes) for tensor in tensors_of(node)), None)


def _obstacle(op: Node) -> str | None:
    device = _device_of(op)
    if op.target not in LOWERINGS or device is None:
        is_random = torch.Tag.nondeterministic_seeded in getattr(op.target, "tags", ())
        return "it draws from PyTorch's generator" if is_random else "it has no lowering"
    if device.type not in DEVICE_TYPES:
        return f"it is on {device}"
    operands = (tensor for node in op.all_input_nodes for tensor in tensors_of(node))
    if any(each.device != device and (each.ndim or each.device.type != "cpu") for each in operands):
        return "it copies between devices"
    if op.target is WRITE and (op.args[0].op != "placeholder" or any(map(may_alias, readers(op.args[0])))):
        return "it writes a tensor that has another view"
    if any(each.target in _READ_STORAGE for each in readers(op)) and not all(map(is_compact, tensors_of(op))):
        return "its strides matter to as_strided"
    return None


def _likeness(op: Node) -> object:
    def described(node: Node) -> object:
        return [(tensor.shape, tensor.dtype) for tensor in tensors_of(node)] or example(node)

    return op.target, str(torch.fx.node.map_arg((op.args, op.kwargs), described))


def _signature_of(nodes: Sequence[Node]) -> Signature:
    inside = set(nodes)
    arguments = list(dict.fromkeys(each for node in nodes for each in sources(node) if each not in inside))
    results = [node for node in nodes if node.target is WRITE or not readers(node) <= inside]
    in_place = {node.args[0]: number for number, node in enumerate(results) if node.target is WRITE}
    tensors = ((node, example(node)) for node in (*arguments, *results))
    orders = {node: order_of(tensor) for node, tensor in tensors if tensor.layout == torch.strided}
    permuted = {node: order for node, order in orders.items() if list(order) != sorted(order)}
    return Signature(arguments, results, in_place, permuted)
