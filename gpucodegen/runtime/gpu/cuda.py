"""An NVIDIA GPU, through the driver API of cuda-bindings."""

import importlib
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.runtime import dlpack
from gpucodegen.runtime.device import Bytes
from gpucodegen.runtime.gpu import tensor_maps
from gpucodegen.runtime.gpu.driver import BAD_ACCESS, NO_MEMORY, NON_BLOCKING, OR_EMULATE, value_of
from gpucodegen.runtime.plan import Dispatch, TensorMap

_FIRST_WITH_TENSOR_MAPS = 12000  # CUDA 12.0
_FROM_CUDA_13 = b"Cuda compilation tools, release 13."  # In the note that ptxas leaves in a cubin.
_ADVICE = {
    "CUDA_ERROR_NO_DEVICE": f"no NVIDIA GPU is visible; check CUDA_VISIBLE_DEVICES, {OR_EMULATE}",
    "CUDA_ERROR_INVALID_DEVICE": "no visible GPU has that number; check CUDA_VISIBLE_DEVICES",
    "CUDA_ERROR_NO_BINARY_FOR_GPU": "kernel.cubin is for another chip; build it for this one",
    "CUDA_ERROR_INVALID_IMAGE": "kernel.cubin is damaged, or too new for this driver",
    "CUDA_ERROR_NOT_FOUND": "kernel.cubin does not match launch.json; build it again",
    "CUDA_ERROR_OUT_OF_MEMORY": NO_MEMORY,
    "CUDA_ERROR_ILLEGAL_ADDRESS": BAD_ACCESS,
    "CUDA_ERROR_MISALIGNED_ADDRESS": BAD_ACCESS,
}


class CudaDriver:
    """Works in the GPU's primary context, which is the one that PyTorch, CuPy and JAX use too."""

    binary = "kernel.cubin"

    def __init__(self, ordinal: int) -> None:
        try:
            self._api: Any = importlib.import_module("cuda.bindings.driver")
        except ImportError:
            raise UserError(
                f"an NVIDIA GPU needs cuda-bindings: pip install cuda-bindings, {OR_EMULATE}"
            ) from None
        try:
            self._checked("cuInit", 0)
        except (RuntimeError, OSError) as error:  # The bindings look for libcuda at the first call.
            raise UserError(f"found no NVIDIA driver: install one, {OR_EMULATE}") from error
        self.dlpack_device = (dlpack.CUDA, ordinal)
        self._device = self._checked("cuDeviceGet", ordinal)
        self._context = self._checked("cuDevicePrimaryCtxRetain", self._device)

    def check_chip(self, target: str) -> None:
        """A cubin runs on later chips of its own generation. For a custom target, the driver decides."""
        major, minor = map(self._attribute, ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR"))
        built = re.fullmatch(r"sm_(\d+)(\d)a?", target)
        if built and (int(built[1]) != major or int(built[2]) > minor):
            raise UserError(
                f"the kernel is built for {target}, and this GPU is sm_{major}{minor}: "
                f"build it with --target sm_{major}{minor}, {OR_EMULATE}"
            )

    def compute_units(self) -> int:
        return self._attribute("MULTIPROCESSOR_COUNT")

    def load(self, image: bytes) -> Any:
        """A cubin needs a driver of its assembler's major version of CUDA, or of a later one."""
        major, rest = divmod(self._checked("cuDriverGetVersion"), 1000)
        if major < 13 and _FROM_CUDA_13 in image:
            raise UserError(
                f"the NVIDIA driver is too old: it is for CUDA {major}.{rest // 10}, and kernel.cubin needs "
                f"one for CUDA 13; install release 580 or later, {OR_EMULATE}"
            )
        return self._call("cuModuleLoadData", image)

    def unload(self, module: Any) -> None:
        self._call("cuModuleUnload", module)

    def kernel(self, module: Any, dispatch: Dispatch) -> Any:
        kernel = self._call("cuModuleGetFunction", module, dispatch["name"].encode())
        if shared_bytes := dispatch["dynamic_shared_bytes"]:
            # Without this a workgroup gets 48 KB at most.
            limit = self._api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._call("cuFuncSetAttribute", kernel, limit, shared_bytes)
        return kernel

    def enter(self) -> None:
        """The thread's context is also other libraries' current device, so it is put back afterwards."""
        if (returned := self._api.cuCtxPushCurrent(self._context))[0]:
            value_of("cuCtxPushCurrent", returned, _ADVICE)

    def leave(self, previous: None) -> None:
        if (returned := self._api.cuCtxPopCurrent())[0]:
            value_of("cuCtxPopCurrent", returned, _ADVICE)

    def tensor_map(self, described: TensorMap, sizes: Mapping[str, int]) -> Callable[[int, int], None]:
        function = "cuTensorMapEncodeIm2col" if "im2col" in described else "cuTensorMapEncodeTiled"
        entry = self._checked("cuGetProcAddress", function.encode(), _FIRST_WITH_TENSOR_MAPS, 0)
        if not entry:
            raise UserError("this NVIDIA driver has no tensor maps: install one for CUDA 12 or later")
        encode = tensor_maps.encoder(int(entry), described, sizes)

        def checked(room: int, address: int) -> None:
            if status := encode(room, address):
                value_of(function, (self._api.CUresult(status),), _ADVICE)

        return checked

    def launch(self, kernel: Any, geometry: tuple[int, ...], parameters: int, stream: int) -> None:
        if (returned := self._api.cuLaunchKernel(kernel, *geometry, stream, parameters, 0))[0]:
            value_of("cuLaunchKernel", returned, _ADVICE)

    def is_capturing(self, stream: int) -> bool:
        return bool(self._call("cuStreamIsCapturing", stream))

    def capture(self, queue: Callable[[int], None]) -> Any:
        stream = self._call("cuStreamCreate", NON_BLOCKING)
        with ExitStack() as cleanup:
            cleanup.callback(self._call, "cuStreamDestroy", stream)
            self._call(
                "cuStreamBeginCapture", stream, self._api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            )
            try:
                queue(int(stream))
            finally:
                graph = self._call("cuStreamEndCapture", stream)
                cleanup.callback(self._call, "cuGraphDestroy", graph)
            return self._call("cuGraphInstantiate", graph, 0)

    def replay(self, graph: Any, stream: int) -> None:
        self._call("cuGraphLaunch", graph, stream)

    def destroy_graph(self, graph: Any) -> None:
        self._call("cuGraphExecDestroy", graph)

    def fill(self, address: int, word: int, count: int, stream: int) -> None:
        self._call("cuMemsetD32Async", address, word, count, stream)

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def upload(self, address: int, data: Bytes, stream: int) -> None:
        self._call("cuMemcpyHtoDAsync", address, data.ctypes.data, data.size, stream)

    def download(self, data: Bytes, address: int, stream: int) -> None:
        self._call("cuMemcpyDtoHAsync", data.ctypes.data, address, data.size, stream)

    def copy(self, destination: int, source: int, size: int, stream: int) -> None:
        self._call("cuMemcpyDtoDAsync", destination, source, size, stream)

    def wait(self, stream: int) -> None:
        self._call("cuStreamSynchronize", stream)

    def wait_for_all_streams(self) -> None:
        self._call("cuCtxSynchronize")

    def name(self) -> str:
        return bytes(self._checked("cuDeviceGetName", 256, self._device)).partition(b"\0")[0].decode()

    def event(self) -> Any:
        return self._call("cuEventCreate", 0)

    def record(self, event: Any, stream: int) -> None:
        self._call("cuEventRecord", event, stream)

    def has_passed(self, event: Any) -> bool:
        self.enter()
        status = self._api.cuEventQuery(event)[0]
        self.leave(None)
        return not status

    def milliseconds(self, start: Any, end: Any) -> float:
        return float(self._call("cuEventElapsedTime", start, end))

    def _attribute(self, name: str) -> int:
        attribute = getattr(self._api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self._checked("cuDeviceGetAttribute", attribute, self._device))

    def _call(self, function: str, *arguments: object) -> Any:
        self.enter()
        try:
            return self._checked(function, *arguments)
        finally:
            self.leave(None)

    def _checked(self, function: str, *arguments: object) -> Any:
        return value_of(function, getattr(self._api, function)(*arguments), _ADVICE)
