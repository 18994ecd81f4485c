"""A `torch.export` program as one function, whose weights are named parameters."""

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import sympy
import torch
from safetensors.torch import save_file
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.utils._sympy.printers import PythonPrinter

from gpucodegen.errors import UserError
from gpucodegen.jit.torch.decompositions import decompositions
from gpucodegen.jit.torch.lowering.function import Unsupported
from gpucodegen.jit.torch.lowering.graph import Refused, Signature, lower
from gpucodegen.jit.torch.lowering.nodes import Node, example, is_free, tensors_of
from gpucodegen.jit.torch.lowering.sizes import plain
from gpucodegen.jit.traced import Traced
from gpucodegen.runtime.weights import DEFAULTS


def from_pytorch(exported: Any, with_locations: bool) -> Traced:
    _restore_guards(exported)
    exported = exported.run_decompositions(decompositions())
    graph, specs = exported.graph, exported.graph_signature
    placeholders = list(zip(graph.find_nodes(op="placeholder"), specs.input_specs, strict=True))
    inputs = [(node, spec.arg) for node, spec in placeholders if spec.kind == InputKind.USER_INPUT]
    constants = {n: arg for n, (_, arg) in enumerate(inputs) if isinstance(arg, ConstantArgument)}
    passed = [number for number in range(len(inputs)) if number not in constants]
    weights = _Weights(exported, placeholders)

    outputs = list(zip(graph.output_node().args[0], specs.output_specs, strict=True))
    results = [node for node, spec in outputs if spec.kind == OutputKind.USER_OUTPUT and node is not None]
    result_count, in_place = len(results), dict[Node, int]()
    targets = {node.name: node for node, _ in inputs} | weights.nodes
    for node, spec in outputs:
        if spec.kind != OutputKind.USER_OUTPUT:
            is_returned = spec.kind == OutputKind.USER_INPUT_MUTATION and node in results[:result_count]
            if not is_returned or results.index(node) in in_place.values():
                results.append(node)
            in_place[targets[spec.target]] = len(results) - 1 - results[::-1].index(node)

    names = {node: name for name, node in weights.nodes.items() if name in weights.tensors}
    names = {node: name for node, name in names.items() if node.users or node in in_place}
    ranges = {size: _limits(bounds) for size, bounds in exported.range_constraints.items()}
    arguments = [*(inputs[n][0] for n in passed), *names]
    signature = Signature(arguments, results, in_place, {}, names, ranges, _guards(arguments))
    used = {name: weights.tensors[name] for name in names.values()}
    unsaved = {name: tensor for name, tensor in used.items() if name not in exported.state_dict}
    text, tree = _text(graph, signature, with_locations), exported.call_spec.in_spec
    return Traced(text, tree, passed, result_count, constants, used, partial(_save, unsaved))


class _Weights:
    """Tied weights become one, under the name that checkpoints keep, which is the first."""

    def __init__(self, exported: Any, placeholders: Sequence[tuple[Node, Any]]) -> None:
        every, first_names = {**exported.state_dict, **exported.constants}, dict[object, str]()
        self.nodes = {spec.target: node for node, spec in placeholders if spec.kind != InputKind.USER_INPUT}
        self.tensors: dict[str, Any] = {}
        for name, node in list(self.nodes.items()):
            if not torch.is_tensor(every.get(name)):
                raise UserError(f"the exported program takes {node.name}, which is no tensor")
            tensor = every[name]
            memory = tensor.data_ptr() or id(tensor), tensor.dtype, tensor.shape, tensor.stride()
            if (first := first_names.setdefault(memory, name)) == name:
                self.tensors[name] = tensor.detach()
            else:
                node.replace_all_uses_with(self.nodes[first])
                self.nodes[name] = self.nodes[first]


def _restore_guards(exported: Any) -> None:
    """A saved program has them only as Python code. Running that on the stand-ins records them again."""
    if exported._guards_code and (check := getattr(exported.module(), "_guards_fn", None)):
        pairs = zip(
            exported.graph.find_nodes(op="placeholder"), exported.graph_signature.input_specs, strict=True
        )
        check(*(example(node) for node, spec in pairs if spec.kind == InputKind.USER_INPUT))


def _guards(arguments: Sequence[Node]) -> dict[Any, str]:
    """Conditions on sizes that tracing took for granted, such as that of a branch."""
    names, shape_env = dict[Any, Any](), None
    for node in reversed(arguments):
        sizes = {f"{node.name}.size({dim})": n for x in tensors_of(node) for dim, n in enumerate(x.shape)}
        for name, size in (sizes or {node.name: example(node)}).items():
            if isinstance(size, torch.SymInt):
                names[plain(size)], shape_env = sympy.Symbol(name), size.node.shape_env
    known = {symbol for size in names for symbol in getattr(size, "free_symbols", ())}
    guards = (shape_env.replace(guard.expr) for guard in shape_env.guards) if shape_env else ()
    return {
        guard: PythonPrinter().doprint(guard.xreplace(names))
        for guard in guards
        if guard.free_symbols and guard.free_symbols <= known
    }


def _limits(bounds: Any) -> tuple[int | None, int | None]:
    """As PyTorch does, it lets 0 and 1 pass for a size that was only traced as 2 or more."""
    return (
        int(bounds.lower) if bounds.lower > 2 else None,
        int(bounds.upper) if bounds.upper < 2**62 else None,
    )


def _text(graph: Any, signature: Signature, with_locations: bool) -> str:
    ops = [node for node in graph.nodes if node.op == "call_function" and node.target is not operator.getitem]
    try:
        return lower([op for op in ops if not is_free(op)], signature, {}, with_locations).text
    except Unsupported as reason:
        raise UserError(f"cannot compile the exported program: {reason}") from None
    except Refused as refusal:
        advice = "torch.compile would run just that op in PyTorch"
        raise UserError(f"cannot compile {refusal.node.target}: {refusal}; {advice}") from None


def _save(tensors: Mapping[str, Any], folder: Path) -> None:
    (folder / DEFAULTS).unlink(missing_ok=True)  # A loaded program may have the old one mapped.
    if tensors:
        copies = {name: each.clone(memory_format=torch.contiguous_format) for name, each in tensors.items()}
        save_file(copies, folder / DEFAULTS)
