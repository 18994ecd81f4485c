"""Attention programs, spelt as exporters spell them."""

import math
from dataclasses import dataclass

from programs import DYNAMIC, Function, literal

LOWEST = {"f16": -65504.0, "bf16": -3e38, "f32": -3e38, "f64": -3e38}
# Whether the key %j is visible to the query %i.
POSITIONS = {
    "causal": "%shown = arith.cmpi sle, %j, %i : index",
    "strictly_causal": "%shown = arith.cmpi slt, %j, %i : index",  # The first row is fully masked.
    "window": """%w = arith.constant 70 : index
        %far = arith.addi %j, %w : index
        %early = arith.cmpi sle, %j, %i : index
        %near = arith.cmpi sgt, %far, %i : index
        %shown = arith.andi %early, %near : i1""",
    "all_but_the_diagonal": "%shown = arith.cmpi ne, %j, %i : index",
    "nothing": """%far = arith.constant 1000 : index
        %shown = arith.cmpi sgt, %j, %far : index""",
}


@dataclass(frozen=True)
class AttentionProgram:
    """`style` is torch (f32 inside, zeros for a masked row), jax (rounded weights) or plain (one type)."""

    queries: int = 64
    keys: int = 64
    head: int = 32
    columns: int = 32
    heads: int = 1
    group: int = 1  # Query heads that share a head of keys and values.
    element: str = "f16"
    style: str = "torch"
    mask: str | None = None  # One of POSITIONS, "additive", "boolean", or "length" for an i32 of each head.
    filler: float = -math.inf
    layouts: tuple[str, str, str, str] = ("hid", "hjd", "hje", "hie")
    dynamic: str = ""  # The letters whose sizes the types hide.
    returns_weights: bool = False
    value_element: str | None = None  # If it differs.
    is_also_biased: bool = False  # By an argument, before a mask by position.
    sinks: int = 0  # Columns of zeros after the scores, with values of their own.
    sinks_have_values: bool = True
    cache_element: str | None = None  # Of the keys and values, which are widened to `element`.

    def shapes(self):
        """Of the arguments."""
        sizes = {"i": self.queries, "j": self.keys, "d": self.head, "e": self.columns}
        heads = (self.heads * self.group, self.heads, self.heads)
        shapes = [tuple(sizes.get(x, h) for x in each) for each, h in zip(self.layouts, heads, strict=False)]
        shapes[2] = tuple(
            n + self.sinks * (x == "j" and self.sinks_have_values)
            for n, x in zip(shapes[2], self.layouts[2], strict=True)
        )
        if self.mask == "length":
            return [*shapes, heads[:1]]
        has_mask = self.is_also_biased or self.mask in ("additive", "boolean")
        return shapes + [(self.queries, self.keys)] * has_mask

    def __str__(self):
        f, wide = Function(), "f64" if self.element == "f64" else "f32"
        inner = self.element if self.style == "plain" else wide
        letters = (*self.layouts[:3], "h" if self.mask == "length" else "ij")
        result, of_mask = (
            self.value_element or self.element,
            {"boolean": "i1", "length": "i32"}.get(self.mask),
        )
        types = (
            self.element,
            self.cache_element or self.element,
            self.cache_element or result,
            of_mask or inner,
        )
        q, k, v, *mask = (
            f.argument([DYNAMIC if x in self.dynamic else n for x, n in zip(each, shape, strict=True)], type_)
            for each, shape, type_ in zip(letters, self.shapes(), types, strict=False)
        )
        if self.cache_element:
            k, v = (f.apply("arith.extf", x, to=self.element) for x in (k, v))
        k, v = (self._repeated(f, x, each) for x, each in zip((k, v), self.layouts[1:], strict=False))
        if self.style == "torch":
            q, k, v = (_cast(f, x, wide) for x in (q, k, v))
            q, k = (_scaled(f, x, self.head**-0.25) for x in (q, k))
        scores = f.contract("{},{}->hij".format(*self.layouts), q, k, (0, inner))
        if self.style != "torch":
            scores = _scaled(f, scores, self.head**-0.5)
        if self.is_also_biased:
            scores = f.apply("arith.addf", scores, *mask, subscripts="hij,ij->hij")
        scores = self._masked(f, scores, *mask)
        weights = self._softmax(f, f.pad(scores, (0, 0, 0), (0, 0, self.sinks), 0) if self.sinks else scores)
        if not self.sinks_have_values:
            weights = f.slice(weights, (0, 0, 0), scores.shape, (1, 1, 1))
        subscripts = "hij,{2}->{3}".format(*self.layouts)
        sums = f.contract(subscripts, _cast(f, weights, v.element), v, (0, inner))
        return f.returning(_cast(f, sums, result), *[weights] * self.returns_weights)

    def _repeated(self, f, x, letters):
        if self.group == 1:
            return x
        sizes, at = f.sizes(x), letters.index("h")
        start = f.full([*sizes[: at + 1], self.group, *sizes[at + 1 :]], x.element, 0)
        body = f"linalg.yield %x0 : {x.element}"
        return f.collapse(f.generic(f"{letters}->{letters.replace('h', 'hk')}", [x], body, start), at)

    def _masked(self, f, scores, mask=None):
        type_, filler = (
            scores.element,
            f.constant(
                max(self.filler, LOWEST[scores.element]) if math.isfinite(self.filler) else self.filler,
                scores.element,
            ),
        )
        if self.mask == "additive":
            return f.apply("arith.addf", scores, mask, subscripts="hij,ij->hij")
        if self.mask == "boolean":
            body = f"%y = arith.select %x1, %x0, {filler} : {type_}\n linalg.yield %y : {type_}"
            return f.generic("hij,ij->hij", [scores, mask], body, (0, type_))
        if self.mask == "length":
            body = f"""%j = linalg.index 2 : index
                %key = arith.index_cast %j : index to i32
                %shown = arith.cmpi slt, %key, %x1 : i32
                %y = arith.select %shown, %x0, {filler} : {type_}
                linalg.yield %y : {type_}"""
            return f.generic("hij,h->hij", [scores, mask], body, (0, type_))
        if self.mask is None:
            return scores
        body = f"%i = linalg.index 1 : index\n%j = linalg.index 2 : index\n{POSITIONS[self.mask]}\n"
        if self.style == "torch":
            body += f"%bias = arith.select %shown, {f.constant(0, type_)}, {filler} : {type_}\n"
            body += f"%y = arith.addf %x0, %bias : {type_}"
        else:
            body += f"%y = arith.select %shown, %x0, {filler} : {type_}"
        return f.generic("hij->hij", [scores], f"{body}\nlinalg.yield %y : {type_}", (0, type_))

    def _softmax(self, f, scores):
        type_, by_row = scores.element, "hij,hi->hij"
        greatest = f.reduce("arith.maximumf", scores, [2], -math.inf)
        powers = f.apply("math.exp", f.apply("arith.subf", scores, greatest, subscripts=by_row))
        weights = f.apply("arith.divf", powers, f.reduce("arith.addf", powers, [2], 0), subscripts=by_row)
        if self.style != "torch":
            return weights
        body = f"%y = arith.cmpf oeq, %x0, {f.constant(-math.inf, type_)} : {type_}\nlinalg.yield %y : i1"
        is_empty = f.reduce("arith.andi", f.generic("hij->hij", [scores], body, (0, "i1")), [2], 1)
        body = f"%y = arith.select %x1, {f.constant(0, type_)}, %x0 : {type_}\nlinalg.yield %y : {type_}"
        return f.generic(by_row, [weights, is_empty], body, (0, type_))


def _cast(f, x, element):
    cast = "arith.extf" if element in ("f32", "f64") else "arith.truncf"
    return x if x.element == element else f.apply(cast, x, to=element)


def _scaled(f, x, factor):
    body = f"""%c = arith.constant {literal(factor, x.element)} : {x.element}
        %y = arith.mulf %x0, %c : {x.element}
        linalg.yield %y : {x.element}"""
    return f.generic("abc->abc", [x], body, (0, x.element))
