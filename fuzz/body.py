"""The region of a linalg op: random scalar ops, each of which is defined for any operands that it can get."""

from collections.abc import Sequence
from dataclasses import replace
from math import exp
from textwrap import indent

from fuzz.builder import Builder
from fuzz.values import FLOATS, Shape, Value, affine_map, listed, require, typed

Operand = tuple[Value, Sequence[int | str]]  # A tensor, and the results of its indexing map.

EXTREMES = ("maximumf", "minimumf", "maxnumf", "minnumf")
INTEGER_COMBINERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi")
_BOUNDED = {"tanh": 1.0, "erf": 1.0, "atan": 1.6}
_FLOAT_ORDERS = ("olt", "ole", "ogt", "oge", "oeq", "une", "ugt", "ult")
_INTEGER_ORDERS = ("slt", "sle", "sgt", "sge", "eq", "ne", "ugt", "ule")


def _bits(element: str) -> int:
    return int(element.lstrip("bfi"))


class Body:
    def __init__(self, builder: Builder, inputs: Sequence[Operand], outputs: Sequence[Operand] = ()) -> None:
        self._b = builder
        self._inputs, self._outputs = inputs, outputs
        self._lines: list[str] = []
        self.inputs, self.outputs = (
            [replace(tensor, name=builder.name("a"), shape=()) for tensor, _ in side]
            for side in (inputs, outputs)
        )

    def generic(self, loops: Shape, yielded: Sequence[Value]) -> list[Value]:
        """A loop that the first output lacks is a reduction."""
        maps = listed(affine_map(len(loops), along) for _, along in (*self._inputs, *self._outputs))
        kinds = listed('"parallel"' if n in self._outputs[0][1] else '"reduction"' for n in range(len(loops)))
        ins, outs = ([tensor for tensor, _ in side] for side in (self._inputs, self._outputs))
        return self._b.define(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}\n"
            f"    {f'ins({typed(ins)}) ' if ins else ''}outs({typed(outs)}) {{\n"
            f"^bb0({self.parameters}):\n{self.text(yielded)}\n}} -> ({listed(each.type for each in outs)})",
            *(replace(scalar, shape=out.shape) for scalar, out in zip(yielded, outs, strict=True)),
        )

    @property
    def parameters(self) -> str:
        return listed(f"{each}: {each.element}" for each in (*self.inputs, *self.outputs))

    def text(self, yielded: Sequence[Value]) -> str:
        end = f"linalg.yield {listed(yielded)} : {listed(each.element for each in yielded)}"
        return indent("\n".join([*self._lines, end]), "  ")

    def emit(self, op: str, element: str, bound: float = 1, is_exact: bool = True) -> Value:
        require(bound <= FLOATS.get(element, bound))
        self._lines.append(f"{(name := self._b.name('a'))} = {op}")
        return Value(name, element, (), bound, is_exact) if element in FLOATS else Value(name, element)

    def constant(self, number: float, element: str) -> Value:
        return Value(self._b.constant(number, element), element, (), abs(number))

    def index(self, loop: int, element: str = "index") -> Value:
        index = self.emit(f"linalg.index {loop} : index", "index")
        return index if element == "index" else self.cast("index_cast", index, element)

    def cast(self, name: str, x: Value, element: str, bound: float | None = None) -> Value:
        op = f"arith.{name} {x} : {x.element} to {element}"
        return self.emit(op, element, x.bound if bound is None else bound, x.is_exact)

    def binary(self, name: str, x: Value, y: Value) -> Value:
        bounds = {"addf": x.bound + y.bound, "subf": x.bound + y.bound, "mulf": x.bound * y.bound}
        is_exact = name in EXTREMES and x.is_exact and y.is_exact
        op = f"arith.{name} {x}, {y} : {x.element}"
        return self.emit(op, x.element, bounds.get(name, max(x.bound, y.bound)), is_exact)

    def math(self, name: str, x: Value, bound: float, is_exact: bool = False) -> Value:
        return self.emit(f"math.{name} {x} : {x.element}", x.element, bound, is_exact and x.is_exact)

    def compare(self, order: str, x: Value, y: Value) -> Value:
        return self.emit(f"arith.cmp{'f' if x.is_float else 'i'} {order}, {x}, {y} : {x.element}", "i1")

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        op = f"arith.select {condition}, {x}, {y} : {x.element}"
        return self.emit(op, x.element, max(x.bound, y.bound), x.is_exact and y.is_exact)

    def converted(self, x: Value, element: str) -> Value:
        if x.element == element:
            return x
        if element == "i1":
            return self._decision(x, self.constant(0, x.element))
        widens = _bits(x.element) < _bits(element)
        if x.is_float and element in FLOATS:
            if _bits(x.element) == _bits(element):
                return self.converted(self.converted(x, "f32"), element)
            return self.cast("extf" if widens else "truncf", x, element)
        if x.is_float:
            require(x.is_exact and x.bound * 16 < 2 ** (_bits(element) - 1))
            scaled = replace(self.binary("mulf", x, self.constant(16, x.element)), is_exact=True)
            return self.cast("fptosi", scaled, element)
        if element not in FLOATS:
            return self.cast(self._b.choice(["extsi", "extui"]) if widens else "trunci", x, element)
        if _bits(x.element) <= 8:
            return self.cast(self._b.choice(["sitofp", "uitofp"]), x, element, 2.0 ** _bits(x.element))
        return self.cast("sitofp", self.binary("remsi", x, self.constant(13, x.element)), element, 13)

    def mixed(self, scalars: Sequence[Value], element: str) -> Value:
        """Some function of all of them."""
        first, *others = (self.converted(each, element) for each in scalars)
        for other in others:
            first = self._combined(first, other)
        return self.changed(first) if self._b.chance(0.4 if others else 0.85) else first

    def changed(self, x: Value) -> Value:
        kind = self._b.randrange(8)
        if kind < 2 or not x.is_float:
            return self._combined(x, self.constant(self._b.choice([-3, 0, 0.5, 1, 2, 5]), x.element))
        if kind == 2:
            return self.emit(f"arith.negf {x} : {x.element}", x.element, x.bound, x.is_exact)
        if kind == 3:
            name = self._b.choice(["absf", "floor", "roundeven"] if x.is_exact else ["absf"])
            return self.math(name, x, x.bound + 1, is_exact=True)
        if kind == 4:  # A leaky ReLU decides, but has no step.
            is_positive = self.compare("ogt", x, self.constant(0, x.element))
            return self.select(is_positive, x, self.binary("mulf", x, self.constant(0.25, x.element)))
        if kind == 5:
            return self.math(self._b.choice(["sqrt", "rsqrt", "log"]), self._at_least_one(x), x.bound + 1)
        if kind == 6 and x.bound <= 8:
            return self.math("exp", x, exp(x.bound))
        name = self._b.choice(list(_BOUNDED))
        return self.math(name, x, _BOUNDED[name])

    def _combined(self, x: Value, y: Value) -> Value:
        b = self._b
        if b.chance(0.12) and x.is_exact and y.is_exact:
            return self.select(self._decision(x, y), y, self.changed(x) if b.chance(0.5) else x)
        if x.is_float:
            name = b.choice(["addf", "addf", "subf", "mulf", "mulf", "divf", b.choice(EXTREMES)])
            return self.binary(name, x, self._at_least_one(y) if name == "divf" else y)
        if x.element == "i1" or b.chance(0.75):
            return self.binary(b.choice(["addi", "subi", *INTEGER_COMBINERS]), x, y)
        small = self.binary("andi", y, self.constant(7, x.element))
        if b.chance(0.5):
            return self.binary(b.choice(["shli", "shrsi", "shrui"]), x, small)
        return self.binary(b.choice(_DIVISIONS), x, self.binary("addi", small, self.constant(1, x.element)))

    def _decision(self, x: Value, y: Value) -> Value:
        require(x.is_exact and y.is_exact)
        return self.compare(self._b.choice(_FLOAT_ORDERS if x.is_float else _INTEGER_ORDERS), x, y)

    def _at_least_one(self, x: Value) -> Value:
        return self.binary("addf", self.math("absf", x, x.bound), self.constant(1, x.element))
