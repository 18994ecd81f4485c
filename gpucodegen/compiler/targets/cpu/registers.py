"""A CPU's vector registers."""

from dataclasses import dataclass

from gpucodegen.formats.target import Target
from gpucodegen.runtime.cpu.host import architecture_of, enabled


@dataclass(frozen=True)
class Registers:
    count: int
    bytes: int


def vector_registers(target: Target) -> Registers:
    if architecture_of(target.triple or "") == "aarch64":
        return Registers(32, 16)
    features = enabled(target.features)
    if "avx512f" in features:
        return Registers(32, 64)
    return Registers(16, 32 if features & {"avx", "avx2"} else 16)
