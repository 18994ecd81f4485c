"""Reads the signature of a dispatch's function, as import writes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from gpucodegen.verify.boxes import Shape
from gpucodegen.verify.reference import intervals, ops
from gpucodegen.verify.reference.function import upstream
from gpucodegen.verify.reference.lowering.prepare import find_function
from gpucodegen.verify.reference.updates import UPDATED


@dataclass(frozen=True)
class BufferParameter:
    type: str
    shape: Shape
    is_input: bool
    is_output: bool  # The function's results are the outputs' new contents, in order.
    is_updated: bool


def buffer_parameters(text: str, name: str, sizes: Sequence[int]) -> list[BufferParameter]:
    with upstream(ir.Context(), name):
        module = ir.Module.parse(text)
        function, parameters = find_function(module, name), []
        arguments = list(ops.body_of(function).arguments)
        has_facts = "arg_attrs" in function.attributes
        all_facts = function.attributes["arg_attrs"] if has_facts else [{}] * len(arguments)
        for value, facts in zip(arguments, all_facts, strict=True):
            if not ops.is_shaped(value.type):
                continue
            shape = ops.shape_of(value)
            if "gcg.shape" in facts:
                known = [(size, size) for size in sizes]
                shape = tuple(
                    intervals.of_expression(each, known, 0)[0] for each in facts["gcg.shape"].value.results
                )
            is_input = "gcg.readonly" in facts
            roles = is_input, ops.is_tensor(value) and not is_input, UPDATED in facts
            parameters.append(BufferParameter(str(value.type.element_type), shape, *roles))
        return parameters
