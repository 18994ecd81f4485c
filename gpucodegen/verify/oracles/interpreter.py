"""StableHLO's reference interpreter. It is slow, and aborts at what it lacks, so it has its own process."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.oracles.oracle import Question, Run, Unable
from gpucodegen.verify.oracles.stablehlo import (
    converted,
    end_of,
    in_context,
    main_of,
    ops_in,
    return_instead,
    run_passes,
    specialised,
)

_SECONDS = 120


def compiled(question: Question) -> Run:
    with in_context() as context:
        module = specialised(question, context)
        for op in ops_in(module):
            _refuse_moved_windows(op)
            _clamp_unsigned_indices(op)
            _copy_scattered(op)
            _widen_integer_factors(op)
            _guard_division(op)
        return partial(_run, module.operation.get_asm(binary=True))


def _refuse_moved_windows(op: ir.Operation) -> None:
    if op.name == "stablehlo.scatter":
        numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
        dropped = {*numbers.inserted_window_dims, *numbers.input_batching_dims}
        spanned = (dim for dim in range(op.results[0].type.rank) if dim not in dropped)
        widths = dict(zip(spanned, numbers.update_window_dims, strict=True))
        moved = (widths[dim] for dim in numbers.scattered_dims_to_operand_dims if dim in widths)
        if any(op.operands[len(op.operands) - 1].type.shape[dim] != 1 for dim in moved):
            raise Unable("it scatters part of a window that lies partly outside, where XLA drops it all")


def _clamp_unsigned_indices(op: ir.Operation) -> None:
    """The interpreter takes a ui64 index with its top bit set as negative."""
    indices = {
        "stablehlo.dynamic_slice": slice(1, None),
        "stablehlo.dynamic_update_slice": slice(2, None),
        "stablehlo.gather": slice(1, 2),
        "stablehlo.scatter": slice(len(op.results), len(op.results) + 1),
    }
    for position, index in list(enumerate(op.operands))[indices.get(op.name, slice(0))]:
        if str(index.type.element_type) == "ui64":
            with ir.InsertionPoint(op):
                most = stablehlo.constant(ir.Attribute.parse(f"dense<{2**62}> : {index.type}"))
                op.operands[position] = stablehlo.minimum(index, most)


def _copy_scattered(op: ir.Operation) -> None:
    """The interpreter scatters into the operand itself, which other ops may read later."""
    for position in range(len(op.results) if op.name == "stablehlo.scatter" else 0):
        with ir.InsertionPoint(op):
            op.operands[position] = stablehlo.reshape(op.operands[position].type, op.operands[position])


def _widen_integer_factors(op: ir.Operation) -> None:
    """The interpreter multiplies in the operands' type, where a wider result would hold the product."""
    if op.name in ("stablehlo.convolution", "stablehlo.dot_general"):
        elements = [each.type.element_type for each in (*op.operands, op.result)]
        if all(isinstance(each, ir.IntegerType) and each.width > 1 for each in elements):
            with ir.InsertionPoint(op):
                for position, operand in enumerate(op.operands):
                    op.operands[position] = converted(operand, elements[-1])


def _guard_division(op: ir.Operation) -> None:
    """The interpreter aborts at an integer division by zero. XLA gives all ones, or the dividend."""
    is_division = op.name in ("stablehlo.divide", "stablehlo.remainder")
    if not (is_division and isinstance(op.result.type.element_type, ir.IntegerType)):
        return
    with ir.InsertionPoint(op):
        dividend, divisor = op.operands
        zeros = stablehlo.xor(divisor, divisor)
        ones = stablehlo.not_(zeros)
        is_zero = stablehlo.compare(divisor, zeros, stablehlo.ComparisonDirectionAttr.get("EQ"))
        divisor = stablehlo.select(is_zero, ones, divisor)
        guarded = ir.Operation.create(op.name, [op.result.type], [dividend, divisor]).result
        instead = ones if op.name == "stablehlo.divide" else dividend
        op.result.replace_all_uses_with(stablehlo.select(is_zero, instead, guarded))
    op.erase()


def _run(code: bytes, arguments: Sequence[Array]) -> list[Array]:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    job = pickle.dumps((code, list(arguments)))
    try:
        done = subprocess.run(command, input=job, capture_output=True, env=environment, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unable(f"it took over {_SECONDS} s") from None
    if done.returncode:
        raise Unable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return list(pickle.loads(done.stdout))


def serve() -> None:
    code, arguments = pickle.load(sys.stdin.buffer)
    stablehlo.register_stablehlo_passes()
    with in_context():
        module = ir.Module.parse(code)
        run_passes(module, "func.func(chlo-legalize-to-stablehlo,stablehlo-legalize-deprecated-ops)")
        with ir.InsertionPoint(end_of(module)):
            groups = list(map(_readable, end_of(module).operands))
        return_instead(module, [each for group in groups for each in group])
        constants = list(map(_constant, arguments, main_of(module).type.inputs))
        values = (
            np.array(each).reshape(each.type.shape) for each in stablehlo.eval_module(module, constants)
        )
        results = [_joined(*(next(values) for _ in group)) for group in groups]
    pickle.dump(results, sys.stdout.buffer)


def _constant(array: Array, type_: ir.Type) -> ir.Attribute:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return ir.DenseElementsAttr.get(data, type=type_.element_type, shape=type_.shape)


def _readable(value: ir.Value) -> list[ir.Value]:
    """The bindings hand NumPy only its own real types."""
    element = value.type.element_type
    if isinstance(element, ir.ComplexType):
        return [converted(part(value), ir.F64Type.get()) for part in (stablehlo.real, stablehlo.imag)]
    if isinstance(element, ir.FloatType):
        return [converted(value, ir.F64Type.get())]
    return [converted(value, ir.IntegerType.get_signless(64))]


def _joined(*parts: Array) -> Array:
    return parts[0] if len(parts) == 1 else np.stack(parts, -1).view(np.complex128)[..., 0]
