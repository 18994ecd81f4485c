"""Reads and writes an instruction's operands, by the kinds that its signature gives them.

A kind takes only the decorations that it knows, such as -R2, |R2|, ~R2 or R2.H1, and refuses all others.
"""

import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from gpucodegen.emulator.addresses import OFFSET_BITS, PRIVATE_REGION, SHARED_REGION, address_of
from gpucodegen.emulator.faults import UnknownInstruction
from gpucodegen.emulator.instructions.clusters import RANK_SHIFT
from gpucodegen.emulator.sass.form import Form
from gpucodegen.emulator.sass.formats import WIDTHS, decoded, encoded, flushed, saturated
from gpucodegen.emulator.sass.listing import INSTRUCTION_BYTES
from gpucodegen.emulator.sass.storage import IDS, LANES, register_offset
from gpucodegen.emulator.sass.values import Value, joined

PREDICATE = re.compile(r"!?U?P[0-6T]")
_REGISTER = re.compile(r"(U?R|U?P|B)(\d+)")
_INTEGER = re.compile(r"-?0x[0-9a-f]+")
_FLOAT = re.compile(r"[-+]?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|INF|[QS]NAN)")
_CONSTANT = re.compile(r"c\[(0x\w+)\]\[(?:(U?R\w+)\+?)?(-?0x\w+)?\]")
_DECORATED = re.compile(r"([-~]?)(\|?)(U?R\w+|c\[.*\])\2(?:\.(\w+))?")
_ADDRESS = re.compile(r"(?:desc\[UR\d+\])?\[(?:(R\w+)(?:\.(\w+))?)?\+?(UR\w+)?\+?(-?0x\w+)?\]")

_ALL = (1 << LANES) - 1
_SPECIAL: dict[str, Callable[[int], int]] = {
    "SR_LANEID": lambda lane: lane,
    "SR_EQMASK": lambda lane: 1 << lane,
    "SR_LTMASK": lambda lane: (1 << lane) - 1,
    "SR_LEMASK": lambda lane: (2 << lane) - 1,
    "SR_GTMASK": lambda lane: -2 << lane & _ALL,
    "SR_GEMASK": lambda lane: -1 << lane & _ALL,
    "SR_SWINHI": lambda _: address_of(SHARED_REGION) >> 32,
}


@dataclass(frozen=True)
class Addend:
    """-x is ~x + 1, so that a subtraction carries unless it borrows."""

    value: Value
    sign: str

    def wide(self, value: Value | None = None) -> Value:
        """With room for carries. The sign may be applied to something made from the value."""
        value = value or self.value
        total = (~value if self.sign else value).resized(2 * value.width)
        return total + 1 if self.sign == "-" else total


class Operands:
    """Each method that is named for a kind takes the next operand."""

    def __init__(self, form: Form, texts: Sequence[str], modes: dict[str, str | None]) -> None:
        self._form, self._modes, self.left = form, modes, list(texts)

    def text(self) -> str:
        if not self.left:
            raise UnknownInstruction("it with so few operands")
        return self.left.pop(0)

    def form(self) -> Form:
        return self._form

    def rest(self) -> "Operands":
        """For an instruction whose operands depend on its modifiers."""
        return self

    def literal(self) -> int:
        return int(text, 16) if _INTEGER.fullmatch(text := self.text()) else refuse(text)

    def label(self) -> Value:
        """The number of the instruction."""
        text, labels = self.text(), self._form.context.kernel.labels
        return (
            self._form.immediate(labels[text[2:-1]] // INSTRUCTION_BYTES)
            if text[2:-1] in labels
            else refuse(text)
        )

    def row(self) -> Value:
        """Every lane's word."""
        return self._form.snapshot(self.rows(self.text(), 1))

    def words(self, count: int, text: str = "") -> list[Value]:
        rows = self.rows(text or self.text(), count)
        return [self._form.word(rows, row) for row in range(count)]

    def b32(self) -> Value:
        return self.bits(self.text(), 32)

    def b64(self) -> Value:
        return self.bits(self.text(), 64)

    def addend(self, width: int = 32) -> Addend:
        text = self.text()
        sign = text[0] if text[0] in "-~" and not _INTEGER.fullmatch(text) else ""
        return Addend(self.bits(text.removeprefix(sign), width), sign)

    def addend64(self) -> Addend:
        return self.addend(64)

    def i32(self) -> Value:
        addend = self.addend()
        return -addend.value if addend.sign == "-" else ~addend.value if addend.sign else addend.value

    def part(self, width: int) -> Value:
        """A byte or a half may be chosen from its word, as R2.B3 or R2.H1."""
        text = self.text()
        if (
            chosen := re.fullmatch(rf"(.*)\.{'B([0-3])' if width == 8 else 'H([01])'}", text)
            if width < 32
            else None
        ):
            return self.bits(chosen[1], 32).piece(int(chosen[2]), width)
        return self.bits(text, max(width, 32)).resized(width)

    def pred(self) -> Value:
        text = self.text()
        if text.endswith(".SIGN"):
            return self.bits(text.removesuffix(".SIGN"), 32).test("slt", 0)
        if not PREDICATE.fullmatch(text):
            refuse(text)
        if text.endswith("T"):
            return self._form.constant(text[0] != "!", "i1")
        return self._form.word(self._registers(text.lstrip("!"), 1)).test("eq" if text[0] == "!" else "ne", 0)

    def ballot(self) -> Value:
        """The instruction's lanes whose predicate is true."""
        form, text = self._form, self.text()
        if not PREDICATE.fullmatch(text):
            refuse(text)
        with form.beforehand():
            name = text.lstrip("!")
            true = (
                form.constant(-1)
                if name[-1] == "T"
                else form.call("i32", "sass_ballot", self._registers(name, 1))
            )
            return (~true if text[0] == "!" else true) & form.lanes

    def number(self, format: str) -> Value:
        width = WIDTHS[format]
        if _FLOAT.fullmatch(self.left[0] if self.left else ""):
            number = self._float_bits(self.text(), format)
            value = decoded(self._form.immediate(number, max(width // 32, 1)).resized(width), format)
            return self._flushed(value, format)
        sign, bars, name, suffix = self._decorated()
        if suffix and (width, suffix) not in ((16, "H0"), (16, "H1")):
            refuse(f"{name}.{suffix}")
        bits = self.bits(name, max(width, 32)).piece(int(suffix == "H1"), width)
        return self._flushed(decoded(_signed(bits, sign, bars), format), format)

    def f32(self) -> Value:
        return self.number("F32")

    def f64(self) -> Value:
        return self.number("F64")

    def high_word(self) -> Value:
        """An f64 of which only that is given."""
        if _FLOAT.fullmatch(self.left[0] if self.left else ""):
            return self.f64()
        return joined(self._form.constant(0), self.f32()).viewed("double")

    def halves(self) -> list[Value]:
        """The low one first. An immediate is two operands, the high one first."""
        format = self._half_format
        if _FLOAT.fullmatch(self.left[0] if self.left else ""):
            high, low = (self._float_bits(self.text(), format, index) for index in (1, 0))
            word, sign, bars, suffix = self._form.immediate(high << 16 | low), "", "", None
        else:
            sign, bars, name, suffix = self._decorated()
            word = self.bits(name, 32)
        if not (order := re.fullmatch(r"H([01])_H([01])", suffix or "H1_H0")):
            refuse(f".{suffix}")
        pieces = (_signed(word.piece(int(index), 16), sign, bars) for index in (order[2], order[1]))
        return [self._flushed(decoded(piece, format), format) for piece in pieces]

    def offset(self) -> Value:
        """Into shared or local memory."""
        base, suffix, uniform, offset = self._address()
        if suffix not in (None, "X4", "X8", "X16"):
            refuse(f"{base}.{suffix}")
        scaled = self.bits(base or "RZ", 32) * int((suffix or "X1")[1:])
        return scaled + self.bits(uniform or "RZ", 32) + self._form.immediate(int(offset or "0", 16))

    def shared_offset(self) -> Value:
        return self.as_offset(self.offset())

    def as_offset(self, address: Value) -> Value:
        """A shared address of the hardware's, in the form of instructions/clusters.py."""
        context = self._form.context
        if context.kernel.cluster > 1:
            address ^= self._rank() << RANK_SHIFT
        return address - context.constants.reserved_shared_bytes

    def _rank(self) -> Value:
        form = self._form
        return form.value("i32", f"urem {self.bits('SR_CTAID.X', 32)}, {form.context.kernel.cluster}")

    def shared(self) -> Value:
        return self.shared_offset().resized(64) | address_of(SHARED_REGION)

    def local(self) -> Value:
        return self.offset().resized(64) | address_of(PRIVATE_REGION)

    def address(self) -> Value:
        base, suffix, uniform, offset = self._address()
        if suffix not in (None, "64", "U32") or (base and uniform and suffix != "U32"):
            refuse(f"{base}.{suffix}")
        start = self.bits(base or "RZ", 32 if suffix == "U32" else 64).resized(64)
        return start + self.bits(uniform or "RZ", 64) + self._form.immediate(int(offset or "0", 16), 2)

    def generic(self) -> Value:
        address, reserved = self.address(), self._form.context.constants.reserved_shared_bytes
        return (address >> OFFSET_BITS).test("eq", SHARED_REGION).choose(address - reserved, address)

    def constant(self, width: int) -> Value:
        """Only a load may index a bank."""
        form = self._form
        if not (found := _CONSTANT.fullmatch(text := self.text())):
            refuse(text)
        if found[2] in (None, "RZ", "URZ"):
            return self.bits(f"c[{found[1]}][{found[3] or '0x0'}]", max(width, 32)).resized(width)
        start, size = form.context.constants.whole_bank(int(found[1], 16))
        at = self.bits(found[2], 32) + form.immediate(int(found[3] or "0", 16))
        fits = at.test("ule", form.immediate(size - width // 8)) & (at & width // 8 - 1).test("eq", 0)
        form.require(fits, "out-of-bounds or misaligned access of a constant bank")
        return form.load(form.value("ptr", f"getelementptr i8, {form.rows(start)}, {at}"), f"i{width}")

    def bits(self, text: str, width: int) -> Value:
        if text in ("RZ", "URZ") and width > 32:
            return self._form.constant(0, f"i{width}")
        if text == "SR_CgaCtaId" and width == 32:
            return self._rank()
        return self._form.read(self.rows(text, width // 32), width // 32)

    def rows(self, text: str, count: int) -> Value:
        form, constants = self._form, self._form.context.constants
        if text in ("RZ", "URZ", "SRZ") or _INTEGER.fullmatch(text):
            return form.rows(constants.immediate(0 if text[-1] == "Z" else int(text, 16), count))
        if (found := _CONSTANT.fullmatch(text)) and not found[2]:
            return form.rows(constants.constant(int(found[1], 16), int(found[3], 16), count))
        if text in IDS and count == 1:
            return form.rows(register_offset("SR", IDS.index(text)))
        if text in _SPECIAL and count == 1:
            return form.rows(constants.rows(tuple(map(_SPECIAL[text], range(LANES)))))
        return refuse(text) if PREDICATE.fullmatch(text) else self._registers(text, count)

    def assign(self, text: str, kind: str, result: Value | Sequence[Value]) -> None:
        """`result` may be a list of words, or the two halves."""
        if kind == "halves":
            assert not isinstance(result, Value)
            result = joined(*(self._rounded(each, self._half_format) for each in result))
        elif kind == "f32":
            assert isinstance(result, Value)
            result = self._rounded(result, "F32")
        if isinstance(result, Value):
            whole = result.bits.resized(max(result.width, 32))
            result = [whole.piece(index, 32) for index in range(whole.width // 32)]
        if bool(PREDICATE.fullmatch(text)) != (kind == "pred"):
            refuse(text)
        if text not in ("RZ", "URZ", "PT", "UPT"):
            rows = self._registers(text, len(result), writes=True)
            for row, word in enumerate(result):
                self._form.write(rows, row, word, text[0] == "U")

    @property
    def _half_format(self) -> str:
        return "BF16" if self._modes.get("bf16") else "F16"

    def _rounded(self, value: Value, format: str) -> Value:
        bits = encoded(saturated(value) if self._modes.get("sat") else value, format)
        return (
            encoded(self._flushed(decoded(bits, format), format), format) if self._modes.get("ftz") else bits
        )

    def _flushed(self, value: Value, format: str) -> Value:
        is_flushed = self._modes.get("ftz") and format != "F64"
        return flushed(value, 2.0**-14 if format == "F16" else None) if is_flushed else value

    def _float_bits(self, text: str, format: str, index: int = 0) -> int:
        width = WIDTHS[format]
        if text.endswith("NAN"):
            immediate = self._form.instruction.immediate
            return immediate << 32 if width == 64 else immediate >> index * width & (1 << width) - 1
        packed = struct.pack({"F16": "<e", "F64": "<d"}.get(format, "<f"), float(text))
        return int.from_bytes(packed[-width // 8 :], "little")

    def _decorated(self) -> tuple[str, str, str, str | None]:
        if not (found := _DECORATED.fullmatch(text := self.text())) or found[1] == "~":
            refuse(text)
        return found[1], found[2], found[3], found[4]

    def _address(self) -> tuple[str | None, ...]:
        return found.groups() if (found := _ADDRESS.fullmatch(text := self.text())) else refuse(text)

    def _registers(self, text: str, count: int, writes: bool = False) -> Value:
        if not (found := _REGISTER.fullmatch(text)):
            refuse(text)
        return self._form.registers(found[1], int(found[2]), count, writes)


def refuse(operand: str) -> NoReturn:
    raise UnknownInstruction(f"the operand {operand}")


def _signed(bits: Value, sign: str, bars: str) -> Value:
    top = 1 << bits.width - 1
    bits = bits & top - 1 if bars else bits
    return bits ^ top if sign else bits
