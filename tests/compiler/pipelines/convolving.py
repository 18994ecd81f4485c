"""Convolutions of any rank and layout, as generics over a padded image."""

from dataclasses import dataclass

from programs import DYNAMIC, Function, Tensor, listed, typed

TOTALS = {"f16": "f32", "bf16": "f32", "f32": "f32", "i8": "i32"}


@dataclass(frozen=True)
class Convolution:
    """`channels` and `filters` are those of one group. The result has a bias, and is never negative."""

    image: tuple[int, ...] = (9, 11)
    window: tuple[int, ...] = (3, 3)
    batch: int = 2
    channels: int = 16
    filters: int = 16
    groups: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 1
    channels_last: bool = True
    filters_last: bool = False
    element: str = "f16"
    has_dynamic_batch: bool = False

    def __str__(self):
        f, total, axes = Function(), TOTALS[self.element], range(len(self.image))
        pixels, taps = [f"p{n}" for n in axes], [f"t{n}" for n in axes]
        slides = [f"p{n} * {self.stride} + t{n} * {self.dilation}" for n in axes]
        reach = [self.dilation * (size - 1) + 1 for size in self.window]
        results = [
            (n + 2 * self.padding - r) // self.stride + 1 for n, r in zip(self.image, reach, strict=True)
        ]
        sizes = {"n": DYNAMIC if self.has_dynamic_batch else self.batch, "g": self.groups}
        sizes |= {"c": self.channels, "f": self.filters}
        sizes |= dict(zip(pixels + taps + slides, (*results, *self.window, *self.image), strict=True))

        def laid_out(spatial, depth):
            return ["n", *spatial, "g", depth] if self.channels_last else ["n", "g", depth, *spatial]

        inside = [*taps, "c"] if self.channels_last else ["c", *taps]
        maps = (
            laid_out(slides, "c"),
            [*inside, "g", "f"] if self.filters_last else ["g", "f", *inside],
            laid_out(pixels, "f"),
        )
        x, weights = (f.argument([sizes[name] for name in each], self.element) for each in maps[:2])
        bias = f.argument((self.groups, self.filters), total)
        border = [self.padding * (name in slides) for name in maps[0]]
        padded = f.pad(x, border, border, 0)
        zeros = f.full([f.sizes(x)[0], *(sizes[name] for name in maps[2][1:])], total, 0)

        loops, (kind, widen) = [*maps[2], *inside], ("i", "extsi") if total == "i32" else ("f", "extf")
        factors = [f"%w{n}" if total != self.element else f"%x{n}" for n in (0, 1)]
        widened = [f"%w{n} = arith.{widen} %x{n} : {self.element} to {total}" for n in (0, 1)]
        op = f"""linalg.generic {{
            indexing_maps = [{listed(f"affine_map<({listed(loops)}) -> ({listed(each)})>" for each in maps)}],
            iterator_types = [{listed('"reduction"' if loop in inside else '"parallel"' for loop in loops)}]}}
            ins({typed([padded, weights])}) outs({typed([zeros])}) {{
          ^bb0(%x0: {self.element}, %x1: {self.element}, %sum: {total}):
            {" ".join(widened if total != self.element else [])}
            %product = arith.mul{kind} {listed(factors)} : {total}
            %more = arith.add{kind} %sum, %product : {total}
            linalg.yield %more : {total}
          }} -> {zeros.type}"""
        sums = Tensor(f.value(op), zeros.shape, total)
        letters = "".join(name if len(name) == 1 else "xyz"[int(name[1])] for name in maps[2])
        body = f"""%biased = arith.add{kind} %x0, %x1 : {total}
            %y = arith.max{"si" if kind == "i" else "imumf"} %biased, {f.constant(0, total)} : {total}
            linalg.yield %y : {total}"""
        return f.returning(f.generic(f"{letters},gf->{letters}", [sums, bias], body, (0, total)))
