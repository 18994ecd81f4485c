"""A built folder on a device, as something to call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime import dlpack
from gpucodegen.runtime.call import PreparedCall, upload
from gpucodegen.runtime.device import Buffer, Device
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.device import GpuDevice
from gpucodegen.runtime.gpu.resident_call import ResidentCall
from gpucodegen.runtime.plan import Function
from gpucodegen.runtime.zero_copy_call import SharesMemory, ZeroCopyCall


class Program:
    """Call it with arrays. `program["name"]` is another function of the same folder."""

    def __init__(self, folder: BuiltFolder, device: Device[Any], function: str | None = None) -> None:
        self.folder = folder
        self.device = device
        self._chosen = None if function is None else self._find(function)
        self._constants: dict[str, Buffer] = {}

    @property
    def functions(self) -> list[str]:
        return [function["name"] for function in self.folder.plan["functions"]]

    @property
    def function(self) -> Function:
        """The entry in launch.json of the function that a call runs."""
        names = self.functions
        return self._chosen or self._find(names[0] if len(names) == 1 else "main")

    def __getitem__(self, function: str) -> "Program":
        return Program(self.folder, self.device, function)

    def __call__(self, *arguments: object) -> Any:
        """Return the function's one result, or a tuple if it has any other number."""
        call = self._call(ZeroCopyCall if isinstance(self.device, SharesMemory) else PreparedCall, arguments)
        call.launch()
        results = call.results()
        return results[0] if len(results) == 1 else results

    def prepare(self, *arguments: object) -> PreparedCall:
        """Check and place the arguments once, for a call that can be launched many times."""
        return self._call(PreparedCall, arguments)

    def _call(self, on_the_host: type[PreparedCall], arguments: Sequence[object]) -> PreparedCall:
        function = self.function
        for constant in function["constants"]:
            if (name := constant["buffer"]) not in self._constants:
                data = np.frombuffer(self.folder.read_bytes(constant["file"]), np.uint8)
                self._constants[name] = upload(self.device, name, data)
                self._constants[name].read(0)  # Waits, so that a call on any stream may use it.
        if isinstance(self.device, GpuDevice) and any(map(dlpack.device_of, arguments)):
            return ResidentCall(self.folder, function, self.device, arguments, self._constants)
        return on_the_host(self.folder, function, self.device, arguments, self._constants)

    def _find(self, name: str) -> Function:
        names = self.functions
        if name not in names:
            choices = f"choose one of {', '.join(names)}" if names else "it has no public function"
            raise UserError(f"{self.folder.path} has no function named {name}: {choices}")
        return self.folder.plan["functions"][names.index(name)]
