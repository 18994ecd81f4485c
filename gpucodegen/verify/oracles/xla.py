"""XLA on the CPU, which is what JAX runs."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress
from typing import Any

import jax
import numpy as np
from jaxlib import xla_client
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.oracles.oracle import Question, Run, Unable
from gpucodegen.verify.oracles.stablehlo import in_context, ops_in, specialised

_MOST_FLOPS = 3e11
_MOST_BYTES = 2 << 30
_ORDERINGS = ("stablehlo.maximum", "stablehlo.minimum", "stablehlo.clamp")


@lru_cache(maxsize=1)  # A worker is often given one kernel for several targets in turn.
def compiled(question: Question) -> Run:
    with in_context() as context:
        module = specialised(question, context)
        for op in ops_in(module):
            _avoid_departure(op)
        code = module.operation.get_asm(binary=True)
        options, devices = xla_client.CompileOptions(), _client().devices()[:1]
        options.env_option_overrides = [("xla_allow_excess_precision", False)]
        program = _client().compile_and_load(code, devices, options)
    cost, memory = program.cost_analysis(), program.get_compiled_memory_stats()
    read = min(memory.argument_size_in_bytes, cost.get("bytes accessed", 0))
    if cost.get("flops", 0) > _MOST_FLOPS:
        raise Unable("that would take too long")
    if read + memory.temp_size_in_bytes + memory.output_size_in_bytes > _MOST_BYTES:
        raise Unable(f"that would take over {_MOST_BYTES >> 30} GiB")

    def run(arguments: Sequence[Array]) -> list[Array]:
        try:
            with jax.enable_x64(True):
                results = program.execute([jax.device_put(each, devices[0]) for each in arguments])
                return list(map(np.asarray, results))
        except jax.errors.JaxRuntimeError as error:
            raise Unable(error) from None

    return run


def _avoid_departure(op: ir.Operation) -> None:
    """Where XLA is known to depart from StableHLO's specification, its agreement would prove nothing."""
    element = getattr(op.operands[0].type, "element_type", None) if len(op.operands) else None
    if op.name == "stablehlo.power" and isinstance(element, ir.IntegerType):
        raise Unable("it reads only 6 bits of an integer exponent")
    if op.name in _ORDERINGS and isinstance(element, ir.ComplexType):
        raise Unable("it orders complex numbers by their real parts alone")
    is_unsigned = isinstance(element, ir.IntegerType) and element.is_unsigned
    is_padded = "padding" in op.attributes and np.array(op.attributes["padding"]).any()
    if op.name == "stablehlo.convolution" and is_padded and 0 not in op.result.type.shape:
        _crop_afterwards(op)
    if op.name == "stablehlo.select_and_scatter" and is_unsigned and is_padded:
        raise Unable("it may select the padding in place of an unsigned zero")
    if op.name == "stablehlo.convolution" and "window_reversal" in op.attributes:  # It may ignore that.
        axes = stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]).kernel_spatial_dimensions
        with ir.InsertionPoint(op):
            reversed_ = list(compress(axes, op.attributes["window_reversal"]))
            op.operands[1] = stablehlo.reverse(op.operands[1], reversed_)
        del op.attributes["window_reversal"]


def _crop_afterwards(convolution: ir.Operation) -> None:
    """XLA may misplace negative padding. So it computes more windows, which a slice then drops."""
    attributes, result = convolution.attributes, convolution.result
    padding = np.array(attributes["padding"])
    strides = np.array([*attributes["window_strides"]])[:, None] if "window_strides" in attributes else 1
    more = -(np.minimum(padding, 0) // strides)
    if not more.any():
        return
    attributes["padding"] = ir.DenseElementsAttr.get(padding + more * strides)
    margins, shape = np.zeros((result.type.rank, 2), int), np.array(result.type.shape)
    margins[stablehlo.ConvDimensionNumbers(attributes["dimension_numbers"]).output_spatial_dimensions] = more
    result.set_type(ir.RankedTensorType.get((shape + margins.sum(axis=1)).tolist(), result.type.element_type))
    with ir.InsertionPoint.after(convolution):
        starts = margins[:, 0]
        cropped = stablehlo.slice(result, starts.tolist(), (starts + shape).tolist(), [1] * len(shape))
    result.replace_all_uses_except(cropped, cropped.owner.operation)


@cache
def _client() -> Any:
    """One of our own: JAX's would start every back end, and claim a GPU's memory."""
    return xla_client.make_cpu_client(asynchronous=False, num_devices=1)
