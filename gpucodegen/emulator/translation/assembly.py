"""Inline PTX: a few statements, each of which is an operation, or shifts a value between registers."""

import re
from contextlib import nullcontext

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.instructions import operation_named
from gpucodegen.emulator.translation.syntax import NAME, TYPE, Operand, fields_of, parse_operand, split_list
from gpucodegen.emulator.translation.writer import Writer

_CALL = re.compile(
    rf'(?:(%{NAME}) = )?(?:\w*tail )?call (?:\w+ )*?({TYPE}) asm (?:\w+ )*"([^"]*)", "([^"]*)"\((.*)\)'
)
_STATEMENT = re.compile(r"(?:@(!?)(\S+) )?(\S+) ?(.*)")
# Go back while the predicate is false, or forward once it is true.
_WAIT_LOOP = re.compile(
    r"(?P<again>\w+): ?mbarrier\.try_wait(?P<form>\.parity\S*) (?P<done>\w+), ?(?P<operands>[^;]*); ?"
    r"(?:@!(?P=done) bra(?:\.uni)? (?P=again);"
    r"|@(?P=done) bra(?:\.uni)? (?P<after>\w+); ?bra(?:\.uni)? (?P=again); ?(?P=after):)"
)
_HINT = re.compile(r"\.reg|prefetch\..*|fence\.mbarrier_init\..*|nanosleep\..*")


def rewrite_assembly(instruction: str, out: Writer) -> bool:
    if not (call := _CALL.fullmatch(instruction)):
        return False
    result, kind, template, constraints, arguments = call.groups()
    outputs = fields_of(kind)
    inputs = [parse_operand(argument) for argument in split_list(arguments)]
    registers = {f"${index}": Operand(each, "undef") for index, each in enumerate(outputs)}
    input_constraints = constraints.split(",")[len(outputs) :]  # Clobbers follow them.
    for number, (constraint, operand) in enumerate(
        zip(input_constraints, inputs, strict=False), len(outputs)
    ):
        registers[f"${number}"] = operand
        if constraint.isdigit():
            registers[f"${constraint}"] = operand

    for statement in _statements(template):
        if not _Statement(statement, registers, out).rewrite():
            raise UnsupportedKernel(f'the inline assembly "{statement};"')
    if result:
        out.define(result, kind, [registers[f"${index}"] for index in range(len(outputs))])
    return True


def _statements(template: str) -> list[str]:
    text = re.sub(r"\\([0-9A-F]{2})", lambda escape: chr(int(escape[1], 16)), template)
    text = " ".join(re.sub(r"//.*|\$\{:uid\}", "", text).split())
    text = _WAIT_LOOP.sub(r"mbarrier.wait\g<form> \g<operands>;", text)
    return list(filter(None, (statement.lstrip("{} ").rstrip() for statement in text.split(";"))))


class _Statement:
    def __init__(self, text: str, registers: dict[str, Operand], out: Writer) -> None:
        parts = _STATEMENT.fullmatch(text)
        assert parts
        self._negated, self._guard, self._opcode = parts[1], parts[2], parts[3]
        self._registers, self._out = registers, out
        listed = split_list(parts[4])
        # A first operand is written, unless it is an address or the instruction writes no register.
        writes = listed and not listed[0].startswith("[") and not _writes_nothing(self._opcode)
        self._written = re.findall(r"[$%\w]+", listed.pop(0)) if writes else []
        self._read = [name.strip() for each in listed for name in re.sub(r"[][{}]", "", each).split(",")]

    def rewrite(self) -> bool:
        if _HINT.fullmatch(self._opcode):
            return True
        if self._guard and set(self._written) - {"_"}:
            return False
        if (operation := operation_named(f"ptx.{self._opcode}")) is None:
            return self._rewrite_move()
        accumulators = self._written if self._opcode.startswith("wgmma.") else []
        operands = [self._operand(name) for name in accumulators + self._read]
        with self._out.only_if(self._condition()) if self._guard else nullcontext():
            self._out.suspend(self._opcode, operation, operands)
        if set(self._written) - {"_"}:
            # `_` drops a word, and a register that the text itself declares is a predicate.
            declared = (Operand("i32" if name == "_" else "i1", "undef") for name in self._written)
            types = [self._registers.get(*each).type for each in zip(self._written, declared, strict=True)]
            self._registers.update(zip(self._written, self._out.results(types), strict=True))
        return True

    def _rewrite_move(self) -> bool:
        if len(self._written) != 1:
            return False
        name, operands = self._written[0], [self._operand(each) for each in self._read]
        if comparison := re.fullmatch(r"setp\.(eq|ne)\.[bsu]32", self._opcode):
            value = Operand("i1", self._out.value(f"icmp {comparison[1]} {operands[0]}, {operands[1].value}"))
        elif re.fullmatch(r"selp\.[bsu]32", self._opcode):
            value = Operand("i32", self._out.value(f"select {operands[2]}, {operands[0]}, {operands[1]}"))
        elif re.fullmatch(r"mov\.[bsuf]\d+", self._opcode) and len(operands) == 1:
            value = operands[0]
        else:
            return False
        self._registers[name] = value
        return True

    def _condition(self) -> str:
        guard = self._operand(self._guard)
        return self._out.value(f"xor {guard}, true") if self._negated else guard.value

    def _operand(self, text: str) -> Operand:
        name, _, displacement = text.replace(" ", "").partition("+")
        if re.fullmatch(r"-?(?:0x[0-9a-fA-F]+|\d+)", name):
            return Operand("i32", str(int(name, 0)))
        if (operand := self._registers.get(name)) is None:
            raise UnsupportedKernel(f"the operand {name} of {self._opcode}")
        if not (offset := int(displacement or "0", 0)):
            return operand
        is_pointer = operand.type.startswith("ptr")
        moved = f"getelementptr i8, {operand}, i64 {offset}" if is_pointer else f"add {operand}, {offset}"
        return Operand(operand.type, self._out.value(moved))


def _writes_nothing(opcode: str) -> bool:
    return bool(re.match(r"bar\.|barrier\.|setmaxnreg\.|.*wait_group", opcode))
