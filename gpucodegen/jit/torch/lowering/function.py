"""The text of the function that is being written."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any


class Unsupported(Exception):
    """An op cannot be lowered with these operands. The message says why."""


class Function:
    def __init__(self) -> None:
        self.arguments: list[str] = []
        self.lines: list[str] = []
        self.size_of: Callable[[Any], Any]  # From an expression in PyTorch's symbols to its value here.
        self.is_for_cpu = False  # Whether eager mode would run the op at hand there.
        self.location = ""  # Of the op at hand.
        self._locations: dict[str, str] = {}
        self._block = self.lines
        self._numbers = count()
        self._shared: dict[str, str] = {}
        self._maps: dict[str, str] = {}

    def argument(self, type_: str) -> str:
        name = f"%arg{len(self.arguments)}"
        self.arguments.append(f"{name}: {type_}")
        return name

    def name(self) -> str:
        return f"%{next(self._numbers)}"

    def emit(self, op: str) -> str:
        return self.emit_many(op, 1)[0]

    def emit_many(self, op: str, results: int) -> list[str]:
        names = [self.name() for _ in range(results)]
        if self.location and self._block is self.lines:
            op += f" loc({self._locations.setdefault(self.location, f'#loc{len(self._locations)}')})"
        self._block += (f"{', '.join(names)} = {op}" if names else op).splitlines()
        return names

    def shared(self, op: str) -> str:
        """Written only once, and outside any region."""
        if op not in self._shared:
            with self.writing(self.lines):
                self._shared[op] = self.emit(op)
        return self._shared[op]

    def affine_map(self, loops: int, results: Sequence[str]) -> str:
        text = f"affine_map<({', '.join(f'd{n}' for n in range(loops))}) -> ({', '.join(results)})>"
        return self._maps.setdefault(text, f"#map{len(self._maps)}")

    @contextmanager
    def writing(self, block: list[str]) -> Iterator[None]:
        outer, self._block = self._block, block
        token = _current.set(self)
        try:
            yield
        finally:
            self._block = outer
            _current.reset(token)

    def text(self, results: Sequence[str], types: Sequence[str]) -> str:
        returned = f"return {', '.join(results)} : {', '.join(types)}" if results else "return"
        lines = [
            *(f"{name} = {text}" for text, name in self._maps.items()),
            f"func.func @main({', '.join(self.arguments)}) -> ({', '.join(types)}) {{",
            *(f"  {line}" for line in (*self.lines, returned)),
            "}",
            *(f"{name} = {text}" for text, name in self._locations.items()),
        ]
        return "\n".join(lines) + "\n"


_current: ContextVar[Function] = ContextVar("function")


def current() -> Function:
    return _current.get()
