"""A generated function, in a form from which parts can be cut."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import indent

from fuzz.values import Value, listed, typed

_NAME = re.compile(r"%\w+")


@dataclass(frozen=True)
class Program:
    """`definitions` maps each SSA name to its op's text, in order. A tensor with none is an argument."""

    tensors: tuple[Value, ...]
    definitions: dict[str, str]
    results: tuple[Value, ...]

    def live(self) -> list[Value]:
        needed = self._needed()
        return [tensor for tensor in self.tensors if tensor.name in needed]

    def arguments(self) -> list[Value]:
        return [tensor for tensor in self.live() if tensor.name not in self.definitions]

    def __str__(self) -> str:
        needed = self._needed()
        ops = dict.fromkeys(text for name, text in self.definitions.items() if name in needed)
        body = "\n".join([*ops, f"return {typed(self.results)}"])
        arguments = listed(f"{each}: {each.type}" for each in self.arguments())
        types = listed(each.type for each in self.results)
        return f"func.func @main({arguments}) -> ({types}) {{\n{indent(body, '  ')}\n}}\n"

    def _needed(self) -> set[str]:
        needed = {result.name for result in self.results}
        for name, text in reversed(self.definitions.items()):
            if name in needed:
                needed.update(names_in(text))
        return needed


def names_in(text: str) -> Iterator[str]:
    return (match[0] for match in _NAME.finditer(text))
