"""Memory as arrays of 32-bit words, which every device has, and through which any type can be seen."""

from dataclasses import dataclass, field
from typing import Any

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.types import integer, vector_of
from gpucodegen.compiler.targets.vulkan.ops import (
    emit,
    enum,
    global_variable,
    local_variable,
    perform,
    pointer,
    word,
)

WORD_BYTES = 4


@dataclass(frozen=True)
class Position:
    """Counts words or elements. The constant stays apart, for the driver to fold into the instruction."""

    varying: ir.Value | None
    fixed: int = 0

    def __add__(self, more: int) -> "Position":
        return Position(self.varying, self.fixed + more)

    def __mul__(self, factor: int) -> "Position":
        varying = self.varying if self.varying is None else arith.muli(self.varying, word(factor))
        return Position(varying, self.fixed * factor)

    def __floordiv__(self, power_of_two: int) -> "Position":
        whole, rest = divmod(self.fixed, power_of_two)
        if self.varying is None or power_of_two == 1:
            return Position(self.varying, whole)
        # With its sign, as only the sum of both parts need be positive.
        quotient = arith.shrsi(Position(self.varying, rest).value(), word(power_of_two.bit_length() - 1))
        return Position(quotient, whole)

    def __mod__(self, power_of_two: int) -> ir.Value:
        return arith.andi(Position(self.varying, self.fixed % power_of_two).value(), word(power_of_two - 1))

    def value(self) -> ir.Value:
        if self.varying is None:
            return word(self.fixed)
        return arith.addi(self.varying, word(self.fixed)) if self.fixed else self.varying


@dataclass(frozen=True)
class Words:
    """An array whose elements are vectors of `lanes` words, or single words."""

    address: ir.Value
    storage: str
    lanes: int
    scope: str | None = None  # Of the threads that may write other parts of a word.
    access: dict[str, Any] = field(default_factory=dict)  # The attributes of its loads and stores.

    def pointer_to(self, at: Position, count: int) -> ir.Value:
        """To one word, or to a whole element."""
        indices = [(at // self.lanes).value()]
        if self.storage == "StorageBuffer":  # Its array is the one member of a struct.
            indices.insert(0, emit("Constant", integer(32), value=ir.IntegerAttr.get(integer(32), 0)))
        indices += [at % self.lanes] if count < self.lanes else []
        return emit("AccessChain", pointer(words_type(count), self.storage), self.address, *indices)

    def load(self, at: Position, count: int = 1) -> ir.Value:
        return emit("Load", words_type(count), self.pointer_to(at, count), **self.access)

    def store(self, at: Position, value: ir.Value, count: int = 1) -> None:
        perform("Store", self.pointer_to(at, count), value, **self.access)

    def store_bits(self, at: Position, bits: ir.Value, mask: ir.Value) -> None:
        """Bits that end up set are never cleared, so threads may store one value twice without harm."""
        kept = arith.ori(arith.xori(mask, word(-1)), bits)
        if self.scope is None:
            self.store(at, arith.ori(arith.andi(self.load(at), kept), bits))
            return
        place = self.pointer_to(at, 1)
        ordering = {"memory_scope": enum("scope", self.scope), "semantics": enum("memory_semantics", "None")}
        emit("AtomicAnd", bits.type, place, kept, **ordering)
        emit("AtomicOr", bits.type, place, bits, **ordering)


def words_type(count: int) -> ir.Type:
    return vector_of([count] if count > 1 else [], integer(32))


def bound_array(function: ir.OpView, name: str, binding: int, lanes: int, *decorations: str) -> ir.Value:
    array = f"!spirv.rtarray<{words_type(lanes)}, stride={lanes * WORD_BYTES}>"
    return global_variable(
        function,
        name,
        pointer(f"!spirv.struct<({array} [0]), Block>", "StorageBuffer"),
        descriptor_set=ir.IntegerAttr.get(integer(32), 0),
        binding=ir.IntegerAttr.get(integer(32), binding),
        **dict.fromkeys(decorations, ir.UnitAttr.get()),
    )


def shared_array(function: ir.OpView, name: str, size: int, lanes: int) -> ir.Value:
    return global_variable(function, name, pointer(_array(size, lanes), "Workgroup"))


def private_words(function: ir.OpView, size: int) -> Words:
    return Words(local_variable(function, _array(size, 1)), "Function", 1)


def launch_words(function: ir.OpView) -> Words:
    """Binding 0, of 64-bit integers: a zero, and then the launch's sizes."""
    return Words(bound_array(function, "__launch", 0, 1, "non_writable"), "StorageBuffer", 1)


def _array(size: int, lanes: int) -> str:
    return f"!spirv.array<{max(-(-size // (lanes * WORD_BYTES)), 1)} x {words_type(lanes)}>"
