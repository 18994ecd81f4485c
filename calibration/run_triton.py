"""Compiles a Triton kernel with no GPU, and runs its LLVM IR in the emulator, under the sanitizer."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import triton
from instruction_list import SEEN, instructions_in
from peer_ir import as_kernel
from peer_sass import PeerDevice
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

from gpucodegen.emulator import Trace, run_kernel

# Triton's name for each type, and MLIR's.
_TYPES = {
    np.dtype(np.float64): ("fp64", "f64"),
    np.dtype(np.float32): ("fp32", "f32"),
    np.dtype(np.float16): ("fp16", "f16"),
    np.dtype(ml_dtypes.bfloat16): ("bf16", "bf16"),
    np.dtype(ml_dtypes.float8_e4m3fn): ("fp8e4nv", "f8E4M3FN"),
    np.dtype(ml_dtypes.float8_e5m2): ("fp8e5", "f8E5M2"),
    np.dtype(ml_dtypes.float8_e4m3fnuz): ("fp8e4b8", "f8E4M3FNUZ"),
    np.dtype(ml_dtypes.float8_e5m2fnuz): ("fp8e5b16", "f8E5M2FNUZ"),
    np.dtype(np.int8): ("i8", "i8"),
    np.dtype(np.int32): ("i32", "i32"),
}
_SWIZZLES = (0, 32, 64, 128)


@dataclass(frozen=True)
class Mapped:
    """An array that the kernel takes as a tensor descriptor."""

    array: np.ndarray
    block: tuple
    layout: object = None  # in shared memory, for Gluon
    im2col: dict | None = None  # as in launch.json


@dataclass(frozen=True)
class Outcome:
    result: np.ndarray  # the last array
    executed: list  # lines of the IR that reached memory or other threads
    swizzles: list  # of the tensor maps

    def ran(self, *fragments):
        return all(any(fragment in line for line in self.executed) for fragment in fragments)


def compile_triton(kernel, target, arguments, options, constants):
    signature = {name: _type(each) for name, each in zip(kernel.arg_names, arguments, strict=False)}
    aligned = {(i,): [["tt.divisibility", 16]] for i, each in enumerate(arguments) if _is_aligned(each)}
    for (index,), hints in aligned.items():  # which lets Triton use AMD's buffer instructions
        hints += [["tt.pointer_range", 32]] * isinstance(arguments[index], np.ndarray)
    language = GluonASTSource if kernel.is_gluon() else ASTSource
    source = language(kernel, signature | dict.fromkeys(constants, "constexpr"), constants, aligned)
    return triton.compile(source, target=_gpu(target), options={"num_warps": 4} | (options or {}))


def run_triton(kernel, target, arguments, grid, options=None, **constants):
    compiled, gpu = compile_triton(kernel, target, arguments, options, constants), _gpu(target)
    values, arrays, maps = [], [], []
    for argument in arguments:
        if isinstance(argument, Mapped):
            maps.append(_map(argument.array, len(arrays), compiled.metadata.tensordesc_meta[len(maps)]))
            maps[-1] |= {"im2col": argument.im2col} if argument.im2col else {}
            values += ["map", *maps[-1]["shape"], *maps[-1]["strides"]]
            arrays.append(argument.array)
        elif isinstance(argument, np.ndarray):
            values.append("buffer")
            arrays.append(argument)
        else:
            values.append(argument)
    SEEN.update(instructions_in(compiled.asm["ptx" if gpu.backend == "cuda" else "amdgcn"]))
    trace = Trace()
    *_, result = run_kernel(
        as_kernel(compiled.asm["llir"], values),
        "peer",
        arrays,
        target=target,
        grid=grid,
        block=[compiled.metadata.num_warps * gpu.warp_size],
        dynamic_shared_bytes=compiled.metadata.shared,
        tensor_maps=maps,
        sanitize=True,
        trace=trace,
    )
    if gpu.backend == "cuda":
        device, threads = PeerDevice(compiled.asm["cubin"], sanitize=True), compiled.metadata.num_warps * 32
        ran = device.run(compiled.name, values, arrays, grid, [threads], compiled.metadata.shared, maps)
        np.testing.assert_array_equal(ran[-1], result, "the cubin and the IR differ")
    return Outcome(
        result,
        [*trace.executed, *{each.instruction for each in trace.requests}],
        [each["swizzle"] for each in maps],
    )


def _gpu(target):
    if target.startswith("sm_"):
        return GPUTarget("cuda", int(target[3:]), 32)
    return GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)


def _type(argument):
    if isinstance(argument, Mapped):
        layout = f",{argument.layout!r}" if argument.layout else ""
        box = f"{_TYPES[argument.array.dtype][0]}[{','.join(map(str, argument.block))}]"
        if argument.im2col:
            return f"tensordesc_im2col<{box},input_rank={argument.array.ndim}{layout}>"
        return f"tensordesc<{box}{layout}>"
    return f"*{_TYPES[argument.dtype][0]}" if isinstance(argument, np.ndarray) else "i32"


def _is_aligned(argument):
    return isinstance(argument, np.ndarray) or (isinstance(argument, int) and argument % 16 == 0)


def _map(array, buffer, chosen):
    """Triton chooses the box and the swizzle, and its launcher hands them to the driver as they are."""
    return {
        "buffer": buffer,
        "type": _TYPES[array.dtype][1],
        "offset": 0,
        "shape": list(array.shape),
        "strides": [stride // array.itemsize for stride in array.strides],
        "box": chosen["block_size"],
        "swizzle": _SWIZZLES[chosen["swizzle"]],
    }
