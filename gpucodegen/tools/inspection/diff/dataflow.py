"""A file's lines without their numbering: what each says, and which values it mentions."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from gpucodegen.tools.inspection.languages import Language

_REGISTERS = re.compile(r"([vsa])\[(\d+):(\d+)\]")


@dataclass(frozen=True)
class Statement:
    number: int  # Of its line, from 1.
    shape: str  # Its text, with only the kind of each name.
    values: tuple[Hashable, ...]  # What each name stands for here.
    # Digests of its shape with those of the statements that feed it: at any distance, and directly.
    ancestry: int
    parentage: int


def statements_of(text: str, language: Language) -> list[Statement]:
    """One for each line that says something."""
    statements: list[Statement] = []
    origins: dict[Hashable, Statement] = {}
    definitions = Counter[str]()
    function = 0
    for number, whole in enumerate(text.split("\n"), 1):
        if not (line := language.noise.sub("", whole)).strip():
            continue
        function += bool(language.starts_function.match(line))
        spans = [found.span() for found in language.definitions.finditer(line)]
        mentions = [
            (name, any(start <= found.start() < end for start, end in spans))
            for found in language.names.finditer(line)
            for name in _each_name(found[0])
        ]
        values = tuple(
            # LLVM's attribute groups and metadata belong to the module.
            (name[0] in "#!" or function, name, definitions[name] + defines)
            for name, defines in mentions
        )
        definitions.update({name for name, defines in mentions if defines})
        shape = " ".join(language.names.sub(_kind, line).split())
        parents = [origins[value] for value in values if value in origins]
        ancestry = hash((shape, *(parent.ancestry for parent in parents)))
        parentage = hash((shape, *(parent.shape for parent in parents)))
        statements.append(Statement(number, shape, values, ancestry, parentage))
        for value in values:
            origins.setdefault(value, statements[-1])
    return statements


def _each_name(word: str) -> Iterator[str]:
    if registers := _REGISTERS.fullmatch(word):
        yield from (f"{registers[1]}{n}" for n in range(int(registers[2]), int(registers[3]) + 1))
    else:
        yield word.removeprefix("%")  # LLVM writes a label with it or without.


def _kind(found: re.Match[str]) -> str:
    word = found[0]
    if registers := _REGISTERS.fullmatch(word):
        return f"{registers[1]}*{int(registers[3]) - int(registers[2]) + 1}"
    return "%" if word[0] == "%" or found.start() == 0 else word.rstrip("0123456789_") + "*"
