"""A stand-in for libcuda and libamdhip64, under the vendors' real Python bindings.

Its memory is the host's. Work on a stream is put off until something waits for it, as late as a GPU could.
It holds its callers to the rules of stream capture, in the strictest mode, which is PyTorch's.
"""

import ctypes
import struct
import subprocess
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

# An ELF header whose one section header follows it.
IMAGE = struct.pack("<4s28xQQ6xHHHH2x", b"\x7fELF", 0, 64, 0, 0, 64, 1) + bytes(64)
CONTEXT, MODULE, KERNEL = 0x100, 0x200, 0x300

# For each function: the method that performs it, and its arguments: p has 64 bits and i has 32.
FUNCTIONS = {
    "cuInit": ("initialize", "i"),
    "cuDriverGetVersion": ("get_version", "p"),
    "cuDeviceGet": ("get_device", "pi"),
    "cuDevicePrimaryCtxRetain": ("retain_context", "pi"),
    "cuDeviceGetAttribute": ("get_attribute", "pii"),
    "cuCtxGetDevice": ("get_context_device", "p"),
    "cuCtxPushCurrent": ("push_context", "p"),
    "cuCtxPopCurrent": ("pop_context", "p"),
    "cuCtxSynchronize": ("wait_for_all", ""),
    "cuFuncSetAttribute": ("set_attribute", "pii"),
    "cuTensorMapEncodeTiled": ("encode_tensor_map", "piipppppiiii"),
    "cuTensorMapEncodeIm2col": ("encode_im2col_map", "piipppppiipiiii"),
    "cuLaunchKernel": ("launch", "piiiiiiippp"),
    "cuMemAlloc": ("allocate", "pp"),
    "cuMemFree": ("free", "p"),
    "cuDeviceGetName": ("get_name", "pii"),
    "cuEventCreate": ("create_event", "pi"),
    "hipEventCreate": ("create_event", "p"),
    "cuStreamCreate": ("create_stream", "pi"),
    "hipStreamCreateWithFlags": ("create_stream", "pi"),
    "cuGraphInstantiateWithFlags": ("instantiate", "ppp"),
    "hipGraphInstantiateWithFlags": ("instantiate", "ppp"),
    "hipInit": ("initialize", "i"),
    "hipGetDevice": ("get_current_device", "p"),
    "hipSetDevice": ("set_current_device", "i"),
    "hipGetDevicePropertiesR0600": ("get_properties", "pi"),
    "hipDeviceSynchronize": ("wait_for_all", ""),
    "hipModuleLaunchKernel": ("launch", "piiiiiiippp"),
    "hipMalloc": ("allocate", "pp"),
    "hipFree": ("free", "p"),
} | {
    vendor + name: performed
    for vendor in ("cu", "hip")
    for name, performed in {
        "ModuleLoadData": ("load", "pp"),
        "ModuleUnload": ("unload", "p"),
        "ModuleGetFunction": ("get_function", "ppp"),
        "MemcpyHtoDAsync": ("upload", "pppp"),
        "MemcpyDtoHAsync": ("copy", "pppp"),
        "MemcpyDtoDAsync": ("copy", "pppp"),
        "MemsetD32Async": ("fill", "pipp"),
        "StreamSynchronize": ("wait", "p"),
        "StreamDestroy": ("destroy_stream", "p"),
        "StreamIsCapturing": ("is_capturing", "pp"),
        "StreamBeginCapture": ("begin_capture", "pi"),
        "StreamEndCapture": ("end_capture", "pp"),
        "GraphLaunch": ("replay", "pp"),
        "GraphDestroy": ("destroy_graph", "p"),
        "GraphExecDestroy": ("destroy_graph", "p"),
        "EventRecord": ("record_event", "pp"),
        "EventQuery": ("query_event", "p"),
        "EventElapsedTime": ("elapsed", "ppp"),
    }.items()
}
_Hook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64))
_NOT_DURING_CAPTURE = ("allocate", "free", "load", "unload", "get_function", "wait", "wait_for_all")
_ARCHITECTURE_OFFSET = 1160  # of gcnArchName in hipDeviceProp_tR0600


def build_libraries(folder):
    """Each function passes its name and arguments to any `hook`. The bindings find them by name."""
    source = [
        "#include <string.h>",
        "typedef unsigned long long p; typedef unsigned i;",
        "int (*hook)(const char *, p *);",
    ]
    for name, (_, kinds) in FUNCTIONS.items():
        parameters = ", ".join(f"{kind} a{index}" for index, kind in enumerate(kinds))
        values = "".join(f"a{index}, " for index in range(len(kinds)))
        source.append(
            f'int {name}({parameters}) {{ return hook ? hook("{name}", (p[]){{{values} 0}}) : 0; }}'
        )
    source += [
        "int cuGetProcAddress_v2(const char *name, void **found, int version, p flags, int *status) {",
        '  *found = strcmp(name, "cuGetProcAddress") ? 0 : cuGetProcAddress_v2;',
        *(f'  if (!strcmp(name, "{name}")) *found = {name};' for name in FUNCTIONS),
        "  if (status) *status = !*found;",
        "  return 0;",
        "}",
    ]
    (folder / "driver.c").write_text("\n".join(source))
    libraries = []
    for name in ("libcuda.so.1", "libamdhip64.so"):
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name},-Bsymbolic"]
        subprocess.run(["cc", *flags, "driver.c", "-o", name], cwd=folder, check=True)
        libraries.append(ctypes.CDLL(str(folder / name)))
    return libraries


def view(address, count, dtype):
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)


class StandInGpu:
    """Two devices. A method asserts what the driver's documents demand, and may return an error code."""

    def __init__(self, libraries):
        self.capability, self.architecture = (9, 0), b"gfx942:sramecc+:xnack-"
        self.version, self.failing, self.maps_taken, self.compute_units = 13000, {}, 0, 132
        self.calls, self.launches, self.tensor_maps, self.misuses = [], [], [], []
        self.memory, self.modules, self.pending = {}, 0, defaultdict(list)
        self.contexts, self.current_device, self.used_devices = [], 0, set()
        self.captures, self.graphs, self.streams, self._handles = (
            {},
            {},
            set(),
            iter(range(0x9000, 2**31, 16)),
        )
        self.kept = []
        self._shared_limit = 48 * 1024
        self._hook = _Hook(self._perform)
        self._hooks = [ctypes.c_void_p.in_dll(library, "hook") for library in libraries]
        for hook in self._hooks:
            hook.value = ctypes.cast(self._hook, ctypes.c_void_p).value

    def idle(self):
        """From now on every function returns at once, so that only its caller's time is left."""
        for hook in self._hooks:
            hook.value = None

    def _perform(self, name, arguments):
        name = name.decode()
        self.calls.append(name)
        method, kinds = FUNCTIONS[name]
        try:
            if "Mem" in name or "Module" in name or name.endswith(("Kernel", "Tiled", "Synchronize")):
                self.used_devices.add(self.contexts[-1] - CONTEXT if name[0] == "c" else self.current_device)
            if self.captures:
                assert method not in _NOT_DURING_CAPTURE, "a stream is being captured"
            return self.failing.get(name) or getattr(self, method)(*arguments[: len(kinds)]) or 0
        except Exception as error:  # It cannot pass through C.
            self.misuses.append(f"{name}: {error!r}")
            return 1

    def initialize(self, flags):
        assert flags == 0

    def get_version(self, out):
        view(out, 1, np.int32)[0] = self.version

    def get_device(self, out, ordinal):
        view(out, 1, np.int32)[0] = ordinal
        return 101 if ordinal > 1 else 0

    def retain_context(self, out, device):
        view(out, 1, np.int64)[0] = CONTEXT + device

    def push_context(self, context):
        self.contexts.append(context)

    def pop_context(self, out):
        view(out, 1, np.int64)[0] = self.contexts.pop()

    def get_attribute(self, out, attribute, device):
        view(out, 1, np.int32)[0] = dict(
            zip((75, 76, 16), (*self.capability, self.compute_units), strict=True)
        )[attribute]

    def get_context_device(self, out):
        view(out, 1, np.int32)[0] = 0

    def get_current_device(self, out):
        view(out, 1, np.int32)[0] = self.current_device

    def set_current_device(self, ordinal):
        self.current_device = ordinal

    def get_properties(self, out, ordinal):
        ctypes.memmove(out + _ARCHITECTURE_OFFSET, self.architecture + b"\0", len(self.architecture) + 1)
        return 101 if ordinal > 1 else 0

    def load(self, out, image):
        assert ctypes.string_at(image, len(IMAGE)) == IMAGE
        self.modules += 1
        view(out, 1, np.int64)[0] = MODULE

    def unload(self, module):
        assert module == MODULE and not any(self.pending.values())
        self.modules -= 1

    def get_function(self, out, module, name):
        assert module == MODULE
        view(out, 1, np.int64)[0] = KERNEL + (b"add", b"assert_positive").index(ctypes.string_at(name))

    def set_attribute(self, kernel, attribute, value):
        assert kernel in (KERNEL, KERNEL + 1) and attribute == 8
        self._shared_limit = value

    def encode_tensor_map(self, out, type, rank, address, shape, strides, box, steps, *modes):
        assert out % 64 == 0 and list(view(steps, rank, np.uint32)) == [1] * rank
        lists = view(shape, rank, np.uint64), view(strides, rank - 1, np.uint64), view(box, rank, np.uint32)
        self.tensor_maps.append((type, address, *(each.tolist() for each in lists), *modes))
        view(out, 128, np.uint8)[:] = len(self.tensor_maps)

    def encode_im2col_map(self, out, type, rank, address, shape, strides, lower, upper, *rest):
        channels, pixels, steps, *modes = rest
        assert out % 64 == 0
        lists = [view(shape, rank, np.uint64), view(strides, rank - 1, np.uint64)]
        lists += (
            view(lower, rank - 2, np.int32),
            view(upper, rank - 2, np.int32),
            view(steps, rank, np.uint32),
        )
        self.tensor_maps.append((type, address, *(each.tolist() for each in lists), channels, pixels, *modes))
        view(out, 128, np.uint8)[:] = len(self.tensor_maps)

    def allocate(self, out, size):
        assert size > 0
        block = np.full(size, 0xFF, np.uint8)
        self.memory[block.ctypes.data] = block
        view(out, 1, np.int64)[0] = block.ctypes.data

    def free(self, address):
        assert not any(self.pending.values())
        del self.memory[address]

    def upload(self, destination, source, size, stream):
        """A graph keeps only the address, and by a replay the caller may have put anything there."""
        staged = b"\xee" * size if stream in self.captures else ctypes.string_at(source, size)
        self.enqueue(stream, lambda: ctypes.memmove(destination, staged, size))

    def copy(self, destination, source, size, stream):
        self.enqueue(stream, lambda: ctypes.memmove(destination, source, size))

    def fill(self, destination, word, count, stream):
        assert destination % 4 == 0
        self.enqueue(stream, lambda: view(destination, count, np.uint32).fill(word))

    def launch(self, kernel, *rest):
        """The kernels of tiny_folders.py."""
        *geometry, shared_bytes, stream, parameters, extra = rest
        assert (
            kernel in (KERNEL, KERNEL + 1)
            and self.modules
            and not extra
            and shared_bytes <= self._shared_limit
        )
        if kernel != KERNEL:
            a, status = (int(view(at, 1, np.int64)[0]) for at in view(parameters, 2, np.int64).tolist())
            self.enqueue(
                stream, lambda: view(a, 1, np.float32)[0] < 0 and view(status, 2, np.uint32).put(1, 1)
            )
            return
        pointers = view(parameters, 4 + self.maps_taken, np.int64).tolist()
        *addresses, length = (int(view(pointer, 1, np.int64)[0]) for pointer in pointers[:4])
        maps = [ctypes.string_at(pointer, 128) for pointer in pointers[4:]]
        self.launches.append({"geometry": (*geometry, shared_bytes), "addresses": addresses, "maps": maps})
        a, b, total = (view(address, length, np.float32) for address in addresses)
        self.enqueue(stream, lambda: np.add(a, b, out=total))

    def enqueue(self, stream, work):
        assert stream or not self.captures, "the default stream would wait for the one that is being captured"
        (self.captures if stream in self.captures else self.pending)[stream].append(work)

    def create_stream(self, out, flags):
        assert flags == 1  # Or capturing it would make the default stream unusable for everyone.
        view(out, 1, np.int64)[0] = stream = next(self._handles)
        self.streams.add(stream)

    def destroy_stream(self, stream):
        assert stream not in self.captures
        self.streams.remove(stream)

    def is_capturing(self, stream, out):
        view(out, 1, np.int32)[0] = stream in self.captures

    def begin_capture(self, stream, mode):
        assert stream and stream not in self.captures
        self.captures[stream] = []

    def end_capture(self, stream, out):
        view(out, 1, np.int64)[0] = graph = next(self._handles)
        self.graphs[graph] = self.captures.pop(stream)

    def instantiate(self, out, graph, flags):
        view(out, 1, np.int64)[0] = executable = next(self._handles)
        self.graphs[executable] = self.graphs[graph]

    def replay(self, executable, stream):
        assert stream not in self.captures
        self.pending[stream] += self.graphs[executable]

    def destroy_graph(self, graph):
        del self.graphs[graph]

    @contextmanager
    def capture(self, stream):
        """As a user's own capture. It gives a function that replays the graph, and waits."""
        self.wait_for_all()
        self.begin_capture(stream, 0)
        graph = self.captures[stream]
        try:
            yield lambda: [work() for work in graph]
        finally:
            del self.captures[stream]

    def wait(self, stream):
        for work in self.pending.pop(stream, []):
            work()

    def wait_for_all(self):
        for stream in list(self.pending):
            self.wait(stream)
