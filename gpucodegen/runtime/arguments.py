"""Checks a call's arguments against the function's signature, and binds its dynamic sizes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime import dlpack
from gpucodegen.runtime.elements import Array, NarrowFloat, element
from gpucodegen.runtime.plan import Function, Tensor

Argument = Array | dlpack.DeviceArray


def from_host(parameter: Tensor, value: object) -> Array:
    """Convert to the form that the device stores. Raises ValueError with the reason if that cannot be."""
    if where := dlpack.device_of(value):
        raise ValueError(f'it is on {dlpack.device_name(where)}: load the program with on="gpu"')
    kind = element(parameter["type"])
    if isinstance(value, complex) and kind.stored.kind == "c":
        return np.array(value, kind.stored)
    try:
        array = kind.from_number(value) if isinstance(value, int | float) else np.asarray(value)
    except (TypeError, RuntimeError) as error:
        if isinstance(kind, NarrowFloat) and hasattr(value, "__dlpack__"):  # PyTorch's, which NumPy lacks
            borrowed = dlpack.borrow(value, stream=None)
            if borrowed.dtype == kind.name:
                return borrowed.as_bits()
        raise ValueError(f"NumPy cannot read it: {error}") from None
    if not kind.accepts(array.dtype):
        raise ValueError(f"its dtype is {array.dtype.name}: pass {kind.describe()}")
    return kind.encode(array)


def bind_arguments(
    function: Function, values: Sequence[object], accept: Callable[[Tensor, object], Any] = from_host
) -> tuple[list[Any], dict[str, int]]:
    """Return what `accept` makes of each argument, and the value of each named size."""
    parameters = function["arguments"]
    if len(values) != len(parameters):
        plural = "" if len(parameters) == 1 else "s"
        raise UserError(
            f"{function['name']}({', '.join(map(mlir_type, parameters))}) takes "
            f"{len(parameters)} argument{plural}, but got {len(values)}"
        )
    arrays: list[Argument] = []
    sizes: dict[str, int] = {}
    for index, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
        try:
            arrays.append(accept(parameter, value))
            _bind_shape(parameter, arrays[-1].shape, sizes)
            if "value" in parameter:
                sizes[parameter["value"]] = _size_in(arrays[-1])
        except (ValueError, OverflowError) as problem:
            raise UserError(
                f"argument {index} of {function['name']} must be {mlir_type(parameter)}, but {problem}"
            ) from None
    return arrays, sizes


def mlir_type(tensor: Tensor) -> str:
    extents = "".join(f"{extent}x" if isinstance(extent, int) else "?x" for extent in tensor["shape"])
    return f"tensor<{extents}{tensor['type']}>"


def _size_in(argument: Argument) -> int:
    if isinstance(argument, dlpack.DeviceArray):
        raise ValueError("it is on the GPU, and sizes depend on it: pass a Python number")
    if argument < 0:
        raise ValueError(f"it is {argument}, and a size cannot be negative")
    return int(argument)


def _bind_shape(parameter: Tensor, shape: tuple[int, ...], sizes: dict[str, int]) -> None:
    if len(shape) != len(parameter["shape"]):
        raise ValueError(f"its shape is {shape}, of rank {len(shape)}")
    for axis, (declared, actual) in enumerate(zip(parameter["shape"], shape, strict=True)):
        expected = declared if isinstance(declared, int) else sizes.setdefault(declared, actual)
        if actual != expected:
            raise ValueError(f"its shape is {shape}, where dimension {axis} must be {expected}")
