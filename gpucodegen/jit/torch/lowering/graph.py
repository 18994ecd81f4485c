"""Some nodes of an ATen graph, as one MLIR function."""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch.utils._sympy.value_ranges import bound_sympy

from gpucodegen.jit.torch.lowering import ops  # noqa: F401
from gpucodegen.jit.torch.lowering.function import Function, Unsupported
from gpucodegen.jit.torch.lowering.nodes import Node, Order, example, tensors_of
from gpucodegen.jit.torch.lowering.origins import location_of
from gpucodegen.jit.torch.lowering.registry import LOWERINGS
from gpucodegen.jit.torch.lowering.reshapes import cast, without_copy
from gpucodegen.jit.torch.lowering.scalars import (
    INDEX,
    Scalar,
    is_unsigned,
    quoted,
    require,
    scalar,
    type_of,
)
from gpucodegen.jit.torch.lowering.sizes import SYMBOLIC, Sizes, dimension, dtype_of, is_static, plain
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, Value, empty

_HEADING = re.compile(r"  // (\d+): ")


class Refused(Exception):
    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(reason)
        self.node = node


@dataclass(frozen=True)
class Signature:
    """A tensor is passed with its dimensions in the order given, or else as they are."""

    arguments: Sequence[Node]
    results: Sequence[Node]
    in_place: Mapping[Node, int]  # Which result is written over an argument.
    orders: Mapping[Node, Order] = field(default_factory=dict)
    parameters: Mapping[Node, str] = field(default_factory=dict)
    # The least and the greatest value of each symbol. Sizes are checked only if they are given.
    ranges: Mapping[Any, tuple[Any, Any]] | None = None
    guards: Mapping[Any, str] = field(
        default_factory=dict
    )  # What else tracing assumed of sizes, in words too.


@dataclass(frozen=True)
class Source:
    text: str
    nodes: Sequence[Node]
    numbers: Sequence[Any]  # Expressions whose values follow the signature's arguments, as integers.

    def node_at(self, line: int) -> Node | None:
        headings = filter(None, map(_HEADING.match, reversed(self.text.splitlines()[:line])))
        return next((self.nodes[int(heading[1])] for heading in headings), None)


def lower(nodes: Sequence[Node], signature: Signature, symbols: Mapping[Any, Any], is_kept: bool) -> Source:
    """`nodes` need hold no views or getitems. `symbols` has the range of each that the caller can pass.

    Only a source that is kept to be read has locations, which would make it differ after any edit.
    """
    for node in nodes:
        with _blaming(node):
            for tensor in (tensor for each in (node, *node.all_input_nodes) for tensor in tensors_of(each)):
                _check(tensor)
    writer = _Writer(signature, symbols)
    with writer.function.writing(writer.function.lines):
        writer.begin()
        for number, node in enumerate(nodes):
            writer.function.lines.append(f"// {number}: {node.target}")
            writer.function.location = location_of(node) if is_kept else ""
            with _blaming(node):
                writer.lowered(node)
        return Source(writer.finish(), nodes, writer.numbers)


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except Unsupported as reason:
        raise Refused(node, str(reason)) from None


def _check(tensor: Any) -> None:
    type_of(tensor.dtype)
    if tensor.layout != torch.strided or tensor.is_nested:
        raise Unsupported("it is not on dense tensors")
    if tensor.is_neg():
        raise Unsupported("it is on a negated view")


class _Writer:
    def __init__(self, signature: Signature, symbols: Mapping[Any, Any]) -> None:
        self.function, self.numbers = Function(), list[Any]()
        self._signature, self._symbols = signature, symbols
        self._values: dict[Node, Any] = {}
        self.function.size_of = self._sizes = Sizes(self._passed)

    def begin(self) -> None:
        signature, dimensions = self._signature, []
        for node in signature.arguments:
            attributes = [f"gcg.in_place = {signature.in_place[node]}"] if node in signature.in_place else []
            if node in signature.parameters:
                attributes.append(f"gcg.parameter = {quoted(signature.parameters[node])}")
            dimensions += self._argument(node, f" {{{', '.join(attributes)}}}" if attributes else "")
        for _, size, read in dimensions:
            self._sizes.learn(size, read)
        if signature.ranges is not None:
            self._check_sizes(dimensions, signature.ranges)
        for guard, words in signature.guards.items():
            require(scalar(guard, torch.bool), f"the export holds only where {words}")

    def _argument(self, node: Node, attributes: str) -> list[tuple[str, Any, Any]]:
        """Returns the name, the expression and the reader of each dynamic size."""
        if isinstance(example(node), SYMBOLIC):
            number = Scalar(self.function.argument("i64"), torch.int64)
            return [(node.name, plain(example(node)), partial(number.to, INDEX))]
        spec = _spec_of(example(node))
        order = self._signature.orders.get(node, range(spec.rank))
        stored = Spec(tuple(spec.shape[dim] for dim in order), spec.dtype)
        name = self.function.argument(_outer_type(stored) + attributes)
        value = Value(stored.shape, spec.dtype, self._bitcast(name, _outer_type(stored), stored.type))
        self._values[node] = value.tensor().permuted(map(order.index, range(spec.rank)))
        return [
            (f"dimension {axis} of {node.name}", size, partial(dimension, value, axis))
            for axis, size in enumerate(stored.shape)
            if not is_static(size)
        ]

    def _check_sizes(self, dimensions: Sequence[Any], ranges: Mapping[Any, tuple[Any, Any]]) -> None:
        for name, size, read in dimensions:
            actual, (least, most) = read(), ranges.get(size, (None, None))
            require(actual.equals(size), f"{name} must fit the other sizes as it did in the export")
            if least is not None:
                require(actual >= least, f"{name} must be at least {least}")
            if most is not None:
                require(actual <= most, f"{name} must be at most {most}")

    def _passed(self, size: Any) -> Scalar | None:
        """The compiler takes no negative size, so what may be one is passed as its distance from a bound."""
        if not size.free_symbols <= self._symbols.keys():
            return None
        bounds = bound_sympy(size, dict(self._symbols))
        number = Scalar(self.function.argument("i64"), torch.int64).to(INDEX)
        if -(2**31) < bounds.lower < 0:
            self.numbers.append(size - bounds.lower)
            return number + int(bounds.lower)
        if bounds.lower < 0 and bounds.upper < 2**31:
            self.numbers.append(bounds.upper - size)
            return int(bounds.upper) - number
        self.numbers.append(size)
        return number

    def lowered(self, node: Node) -> Any:
        if node not in self._values:
            self._values[node] = self._lower(node)
        return self._values[node]

    def _lower(self, node: Node) -> Any:
        result = example(node)
        if isinstance(result, (*SYMBOLIC, int, float)):
            return plain(result)
        if node.target is operator.getitem:
            return self.lowered(node.args[0])[node.args[1]]
        if node.target not in LOWERINGS:
            raise Unsupported("it has no lowering")
        self.function.is_for_cpu = any(each.is_cpu for each in tensors_of(node))
        arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), self.lowered)
        out = list(map(_spec_of, result)) if isinstance(result, list | tuple) else _spec_of(result)
        if isinstance(out, Spec) and 0 in out.shape:
            return empty(out).tensor()
        results = LOWERINGS[node.target](out, *arguments, **keywords)
        if not isinstance(out, list):
            return out and results.to(out.dtype).expanded(out.shape)
        used = {
            number: results[number]() if callable(results[number]) else results[number]
            for number in sorted({user.args[1] for user in node.users})
        }
        return {
            number: each.to(out[number].dtype).expanded(out[number].shape) for number, each in used.items()
        }

    def finish(self) -> str:
        names, types = [], []
        for node in self._signature.results:
            tensor: Tensor = self._result(node)
            tensor = tensor.permuted(self._signature.orders.get(node, range(tensor.rank)))
            value = cast(without_copy(tensor), tensor.shape)
            names.append(self._bitcast(value.name, value.type, _outer_type(value)))
            types.append(_outer_type(value))
        return self.function.text(names, types)

    def _result(self, node: Node) -> Any:
        if isinstance(result := torch.fx.node.map_arg(node, self.lowered), Tensor):
            return result
        return LOWERINGS[torch.ops.aten.scalar_tensor.default](Spec((), dtype_of(result)), result)

    def _bitcast(self, name: str, old: str, new: str) -> str:
        return name if old == new else self.function.emit(f"tensor.bitcast {name} : {old} to {new}")


def _spec_of(tensor: Any) -> Any:
    return Spec(tuple(map(plain, tensor.shape)), tensor.dtype) if torch.is_tensor(tensor) else None


def _outer_type(spec: Spec) -> str:
    """Only a signature tells signed from unsigned."""
    if not is_unsigned(spec.dtype) or spec.dtype == torch.bool:
        return spec.type
    return re.sub(r"i(\d+)>$", r"ui\1>", spec.type)
