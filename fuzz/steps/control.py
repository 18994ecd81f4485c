"""Loops and branches around tensor ops."""

from dataclasses import replace
from textwrap import indent

from fuzz.body import Body
from fuzz.builder import Builder
from fuzz.program import names_in
from fuzz.steps import contractions, elementwise, gathers, reductions, slices
from fuzz.values import Dim, Value, count, listed, require

_INNER_STEPS = (
    elementwise.generic,
    elementwise.named,
    elementwise.transpose,
    reductions.normalised,
    reductions.softmax,
    contractions.named,
    gathers.rearranged,
    slices.insert,
)


def loop(b: Builder, x: Value) -> None:
    carried = replace(x, name=b.name("c"), bound=max(x.bound, 1), is_exact=not x.is_float)
    counter, trips = b.name("c"), slices.amount(b, x, b.choice([0, 1, 2, 2, 3, 5]))
    ends = b.index(Dim(0)), b.index(trips), b.index(Dim(1))
    result = _changed(b, carried)
    if x.rank and trips.size <= x.sizes[0] and count(x.shape) and b.chance(0.5):
        result = _with_row(b, carried, result, counter)
    head = "scf.for {} = {} to {} step {}".format(counter, *ends)
    region = _region(b, {carried.name, counter}, result)
    b.define(f"{head} iter_args({carried} = {x}) -> ({x.type}) {region}", carried)


def branch(b: Builder, x: Value) -> None:
    require(count(x.shape))
    if b.chance(0.6) and x.is_exact:
        point = listed(b.constant(b.randrange(size), "index") for size in x.sizes)
        sides = b.scalar(f"tensor.extract {x}[{point}] : {x.type}"), b.constant(0, x.element)
        test = f"arith.{'cmpf ogt' if x.is_float else 'cmpi sgt'}, {listed(sides)} : {x.element}"
    else:
        sides = b.index(b.choice(x.shape or [Dim(1)])), b.constant(b.choice([4, 32]), "index")
        test = f"arith.cmpi sgt, {listed(sides)} : index"
    condition, regions = b.scalar(test), []
    for changes in b.shuffled([True, b.chance(0.5)]):
        inside = replace(x, name=b.scalar(f"tensor.cast {x} : {x.type} to {x.type}"))
        regions.append(_region(b, {inside.name}, _changed(b, inside) if changes else inside))
    like = replace(x, bound=max(x.bound, 1), is_exact=not x.is_float)
    b.define(f"scf.if {condition} -> ({x.type}) {' else '.join(regions)}", like)


def _changed(b: Builder, x: Value) -> Value:
    """Another tensor of the same type. A float stays under 1, however often this is repeated."""
    b.choice(_INNER_STEPS)(b, x)
    y, every = b.tensors[-1], range(x.rank)
    require(y.sizes == x.sizes)
    body = Body(b, [(y, every)], [(b.empty(x.shape, x.element), every)])
    scalar = body.converted(body.inputs[0], x.element)
    return body.generic(x.shape, [body.math("tanh", scalar, 1) if x.is_float else scalar])[0]


def _with_row(b: Builder, whole: Value, source: Value, row: str) -> Value:
    shape = (Dim(1), *whole.shape[1:])
    window = f"[{listed([row] + [0] * (whole.rank - 1))}] [{listed(shape)}] {[1] * whole.rank}"
    part = b.reshaped(
        source, shape, lambda to: f"tensor.extract_slice {source}{window} : {source.type} to {to}"
    )
    return b.define(
        f"tensor.insert_slice {part} into {whole}{window} : {part.type} into {whole.type}", whole
    )[0]


def _region(b: Builder, inside: set[str], result: Value) -> str:
    """Takes out of the program all that follows from these names."""
    for name, text in b.definitions.items():
        if inside.intersection(names_in(text)):
            inside.add(name)
    ops = dict.fromkeys(b.definitions.pop(name) for name in list(b.definitions) if name in inside)
    b.tensors[:] = [each for each in b.tensors if each.name not in inside]
    body = "\n".join([*ops, f"scf.yield {result} : {result.type}"])
    return f"{{\n{indent(body, '  ')}\n}}"
