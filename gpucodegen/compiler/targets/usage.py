"""What a kernel takes of the chip, as its assembler reports it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """For one thread. Private arrays that live in memory are not spills."""

    registers: int
    spill_bytes: int
