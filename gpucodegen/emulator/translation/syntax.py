"""Just enough of LLVM's syntax to take apart one instruction, as LLVM itself prints it.

llvmlite can parse and print a module but not edit one, so the emulator rewrites text.
"""

import re
from dataclasses import dataclass

from gpucodegen.emulator.faults import UnsupportedKernel

NAME = r'(?:[-\w.$]+|"[^"]*")'
TYPE = r"(?:<\d+ x [^>]+>|\{[^}]*\}|\[[^\]]*\]+|ptr(?: addrspace\(\d+\))?|\w+)"

# An attribute's bracket touches its name, and a constant expression's does not.
_ATTRIBUTE = (
    r"(?:no\w+|dead_on_\w+|immarg|inreg|readonly|readnone|returned|writable|writeonly|signext|zeroext"
    r"|align \d+|\"[\w.]+\"|\w+\((?:[^()]|\([^()]*\))*\))"
)
_OPERAND = re.compile(rf"({TYPE}) ((?:{_ATTRIBUTE} )*)(.+)")
_CALL = re.compile(rf"(?:(%{NAME}) = )?(?:\w*tail )?call (?:[^@]*? )??({TYPE}) @({NAME})\((.*)\)")
_ANNOTATION = re.compile(r',? ![\w.]+ !\d+| #\d+| \[ "\w+"\(.*\) \]|\s+; preds = .*')
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}


@dataclass(frozen=True)
class Operand:
    type: str
    value: str
    alignment: int = 1
    is_read_only: bool = False  # a pointer that, by its attributes, nothing is stored through

    def __str__(self) -> str:
        return f"{self.type} {self.value}"


@dataclass(frozen=True)
class Call:
    result: str | None
    type: str
    callee: str
    operands: list[Operand]


def without_annotations(line: str) -> str:
    """Drop metadata, attribute groups, operand bundles and comments, which are there for the optimiser."""
    return _ANNOTATION.sub("", line).strip()


def parse_call(instruction: str) -> Call | None:
    if "call " not in instruction or not (call := _CALL.match(instruction)):
        return None
    return Call(call[1], call[2], call[3], [parse_operand(each) for each in split_list(call[4])])


def parse_operand(text: str) -> Operand:
    if not (operand := _OPERAND.fullmatch(text)):
        raise UnsupportedKernel(f"the operand `{text}`")
    alignment = re.search(r"\balign (\d+)", operand[2])
    is_read_only = "readonly" in operand[2] or "readnone" in operand[2]
    return Operand(operand[1], operand[3], int(alignment[1]) if alignment else 1, is_read_only)


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside every bracket."""
    items, depth, start = [], 0, 0
    for mark in re.finditer(r'"[^"]*"|[][(){}<>,]', text):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if mark[0] == "," and depth == 0:
            items.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*items, text[start:].strip()] if text.strip() else []


def address_space(pointer_type: str) -> int:
    space = re.search(r"addrspace\((\d+)\)", pointer_type)
    return int(space[1]) if space else 0


def lanes_of(vector_type: str) -> tuple[int, str]:
    """Return the length and the element type. A scalar's length is 1."""
    vector = re.fullmatch(r"<(\d+) x (.+)>", vector_type)
    return (int(vector[1]), vector[2]) if vector else (1, vector_type)


def fields_of(result_type: str) -> list[str]:
    """The types of the values that a call returns."""
    if result_type.startswith("{"):
        return split_list(result_type[1:-1])
    return [] if result_type == "void" else [result_type]


def mask_type(value_type: str) -> str:
    """The type that comparing two values of `value_type` gives."""
    return f"<{lanes_of(value_type)[0]} x i1>" if value_type.startswith("<") else "i1"


def splat(value_type: str, number: object) -> str:
    return f"splat ({lanes_of(value_type)[1]} {number})" if value_type.startswith("<") else str(number)


def bit_width(scalar_type: str) -> int:
    if re.fullmatch(r"i\d+", scalar_type):
        return int(scalar_type[1:])
    if scalar_type.startswith("ptr"):
        return 64
    if scalar_type not in _FLOAT_BITS:
        raise UnsupportedKernel(f"the type `{scalar_type}`")
    return _FLOAT_BITS[scalar_type]


def byte_size(value_type: str) -> int:
    """The bytes that a store of this type writes."""
    if array := re.fullmatch(r"\[(\d+) x (.+)\]", value_type):
        return int(array[1]) * padded_size(array[2])
    if value_type.startswith("{") and len(set(fields := split_list(value_type[1:-1]))) == 1:
        return len(fields) * padded_size(fields[0])
    count, scalar_type = lanes_of(value_type)
    return (count * bit_width(scalar_type) + 7) // 8


def padded_size(value_type: str) -> int:
    """The distance between the elements of an array of this type."""
    size = byte_size(value_type)
    return size if value_type.startswith(("[", "{")) else 1 << (size - 1).bit_length()
