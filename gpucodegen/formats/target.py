"""The facts about a chip that the compiler relies on, as configs/targets/*.yaml state them."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from gpucodegen.errors import UserError
from gpucodegen.formats.vendors import VENDORS, Vendor, VendorName
from gpucodegen.runtime.cpu.host import architecture_of, this_host

HOST = "host"

BankModel = Literal["nvidia", "cdna", "cdna4", "rdna3"]
# Families of matrix instructions. With "tf32", those that have such a form may use it if the options allow.
MatrixUnit = Literal[
    "wgmma",
    "mma_sync",
    "mma_sync_fp8",
    "wmma",
    "mfma",
    "mfma_cdna3",
    "mfma_cdna4",
    "wmma_rdna3",
    "cooperative_matrix",
    "tf32",
]


class ComputeUnit(BaseModel):
    """What the workgroups on one multiprocessor share, and how it reaches memory."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    partitions: PositiveInt = Field(description="Each has a scheduler and a register file; AMD's SIMDs")
    warps: PositiveInt = Field(description="That one partition can hold")
    registers: PositiveInt = Field(description="For each lane of one partition")
    register_step: PositiveInt = Field(description="A thread's registers are rounded up to this")
    workgroups: PositiveInt
    shared_bytes: PositiveInt
    shared_step: PositiveInt = Field(description="A workgroup's shared memory is rounded up to this")
    reserved_shared_bytes: NonNegativeInt = Field(0, description="That the driver adds to each workgroup's")
    banks: BankModel = Field(description="How lanes take turns at shared memory")
    sector_bytes: PositiveInt = Field(description="The smallest piece of global memory that moves")


class Peak(BaseModel):
    """The most that the typical card can do. Rates are in 10^12 operations a second, with no sparsity."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    card: str
    gigabytes_per_second: PositiveFloat
    f32: PositiveFloat
    f64: PositiveFloat
    # Of the matrix units.
    tf32: PositiveFloat | None = None
    f16: PositiveFloat | None = None
    f8: PositiveFloat | None = None
    i8: PositiveFloat | None = None

    def rate(self, kind: str) -> float:
        """8-bit floats that the chip lacks are widened to f16, and the rest runs at the rate of f32."""
        return float(getattr(self, kind) or (self.f16 if kind == "f8" else None) or self.f32)

    def scaled(self, factor: float) -> Self:
        rates = self.model_dump(exclude={"card"}, exclude_none=True)
        return self.model_copy(update={name: rate * factor for name, rate in rates.items()})


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    name: str
    vendor: VendorName
    chip: str = Field(description="The processor's name in LLVM and ptxas, such as sm_90a")
    triple: str | None = Field(None, description="LLVM's, for a CPU")
    features: str = Field("", description="LLVM target features")
    warp_size: Literal[1, 4, 8, 16, 32, 64, 128]
    compute_units: PositiveInt = Field(description="Of a typical card, for choosing tiles")
    max_threads: PositiveInt = Field(description="In a workgroup")
    max_shared_bytes: PositiveInt = Field(description="For one workgroup")
    max_registers: PositiveInt = Field(description="32-bit registers for one thread")
    max_grid: tuple[PositiveInt, PositiveInt, PositiveInt] = Field(description="Workgroups on each axis")
    max_threads_per_axis: PositiveInt | None = Field(None, description="Grid times block, on each axis")
    matrix_units: tuple[MatrixUnit, ...] = ()
    has_async_copy: bool = Field(False, description="From global to shared memory, as by cp.async")
    chiplets: PositiveInt = Field(
        1, description="Dies with a cache of their own, which take workgroups in turn"
    )
    unit: ComputeUnit | None = Field(None, description="Needed only to profile")
    peak: Peak | None = Field(None, description="Needed only for estimates of time")

    @property
    def traits(self) -> Vendor:
        return VENDORS[self.vendor]

    @property
    def flushes_half_subnormals(self) -> bool:
        """Whether its MFMA and dot instructions take subnormal f16 and bf16 operands as zero."""
        return self.chip.lower().startswith("gfx90a")

    @property
    def is_rdna(self) -> bool:
        """Whether it is of AMD's RDNA families, from gfx10 on, whatever size its warps are given."""
        return re.match(r"gfx1\d(\d\w|-)", self.chip.lower()) is not None

    def share(self, compute_units: int) -> Self:
        """So many of its units, with their part of the peaks."""
        peak = self.peak and self.peak.scaled(compute_units / self.compute_units)
        return self.model_copy(update={"compute_units": compute_units, "peak": peak})

    def on_this_host(self) -> "Target":
        """With `chip: host` spelt out. Both a stage and its key see this."""
        if self.chip != HOST:
            return self
        host = this_host()
        features = ",".join(filter(None, (host.useful_features, self.features)))
        return self.model_copy(update={"chip": host.chip, "triple": host.triple, "features": features})

    @model_validator(mode="after")
    def _check_triple(self) -> Self:
        if self.traits.processor != "cpu":
            if self.triple or self.chip == HOST:
                raise ValueError("only a CPU has a `triple`, or `chip: host`")
        elif self.chip != HOST and architecture_of(self.triple or "") not in ("x86_64", "aarch64"):
            raise ValueError("give `chip: host`, or a `triple` that starts with x86_64 or aarch64")
        return self

    def require_emulator(self, purpose: str) -> None:
        if not self.traits.is_emulated:
            raise UserError(f"{purpose} needs the emulator, and {self.name} runs directly, without one")

    def grid_limit(self, threads: int) -> tuple[int, int, int]:
        """The largest grid of workgroups that have `threads` threads along x."""
        x, y, z = self.max_grid
        if self.max_threads_per_axis is not None:
            x = min(x, self.max_threads_per_axis // threads)
        return x, y, z
