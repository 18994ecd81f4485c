"""The calls that a GPU is driven with, which CUDA and HIP each spell in their own way."""

from collections.abc import Mapping
from typing import Any, Protocol

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Bytes, Dim3
from gpucodegen.runtime.plan import Dispatch, TensorMap

OR_EMULATE = "or run on the emulator"
BAD_ACCESS = "a kernel made a bad access; the emulator can say which"
NO_MEMORY = "the GPU has too little free memory for these arguments"


class Driver(Protocol):
    """One GPU. Addresses and streams are integers, and a call that fails raises UserError."""

    binary: str  # the file of a built folder that `load` takes
    dlpack_device: tuple[int, int]

    def check_chip(self, target: str) -> None: ...

    def load(self, image: bytes) -> Any: ...

    def unload(self, module: Any) -> None: ...

    def kernel(self, module: Any, dispatch: Dispatch) -> Any: ...

    def tensor_map(self, described: TensorMap, address: int, sizes: Mapping[str, int]) -> bytes: ...

    def launch(
        self, kernel: Any, grid: Dim3, block: Dim3, shared_bytes: int, stream: int, parameters: int
    ) -> None:
        """`parameters` is the address of an array that holds the address of each."""

    def allocate(self, size: int) -> int: ...

    def free(self, address: int) -> None: ...

    def upload(self, address: int, data: Bytes, stream: int) -> None: ...

    def download(self, data: Bytes, address: int, stream: int) -> None: ...

    def copy(self, destination: int, source: int, size: int, stream: int) -> None: ...

    def wait(self, stream: int) -> None: ...

    def wait_for_all_streams(self) -> None: ...

    def name(self) -> str: ...

    def event(self) -> Any:
        """It lasts as long as the process."""

    def record(self, event: Any, stream: int) -> None: ...

    def has_passed(self, event: Any) -> bool:
        """Does not wait. After a fault it is False, and the next wait reports that."""

    def milliseconds(self, start: Any, end: Any) -> float: ...


def value_of(function: str, returned: tuple[Any, ...], advice: Mapping[str, str]) -> Any:
    """Both vendors' bindings return a status, which is 0 for success, and then any value."""
    status, *values = returned
    if int(status):
        remedy = f": {advice[status.name]}" if status.name in advice else ""
        raise UserError(f"{function} failed with {status.name}{remedy}")
    return values[0] if values else None
