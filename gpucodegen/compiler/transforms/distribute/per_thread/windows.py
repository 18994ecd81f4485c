"""A reduction that one thread has to itself, where neighbouring results read many of the same elements."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.ir.build import create
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import every, negated
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.distribute.per_thread.accesses import Memory
from gpucodegen.compiler.transforms.distribute.per_thread.demands import loads_behind
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.per_thread.halos import Neighbours
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Points, Tiles
from gpucodegen.compiler.transforms.distribute.vector_ops import kept_dims


def reduce_alone(op: ir.OpView, layout: Layout, tiles: Tiles) -> list[Fragment]:
    """The result's runs, each combined as a vector with one place of the window after another."""
    shape, kept, name = op.source.type.shape, kept_dims(op), combiner_of(op).op
    runs = layout.runs(tiles.thread)

    def under(place: Sequence[int], row: Point) -> Point:
        point = dict(zip([*kept, *op.reduction_dims], [*row, *map(Index.of, place)], strict=True))
        return tuple(point[dim] for dim in range(len(shape)))

    places = itertools.product(*(range(shape[dim]) for dim in op.reduction_dims))
    terms = [tuple(under(place, row) for row in run) for place in places for run in runs]
    for load, wanted in loads_behind([op.source], terms).items():
        _load_once(load, wanted, tiles, Neighbours(op, tiles))
    totals = [pack(tiles.fragment(op.acc, run)) for run in runs]
    for number, points in zip(itertools.cycle(range(len(runs))), terms):
        term = pack(tiles.fragment(op.source, points))
        totals[number] = create(name, [totals[number], term], term.type)
    return list(map(unpack, totals))


def _load_once(load: ir.OpView, wanted: Sequence[Points], tiles: Tiles, neighbours: Neighbours) -> None:
    """Take each element from the aligned access that holds it, however the window is shifted."""
    points = tuple(dict.fromkeys(point for run in wanted for point in run))
    memory, located, conditions = tiles.sites(load, points)
    view = view_of(memory.base, tiles.read)
    # If this divides the buffer, an access that holds one element of it lies wholly inside.
    widest = math.gcd(
        ACCESS_BYTES // bytes_of(load.result.type), product(tiles.read.shape(view.buffer)).content
    )
    accesses: dict[tuple[Index, Index], list[tuple[int, Point, Point]]] = defaultdict(list)
    for point, site, condition in zip(points, located, conditions, strict=True):
        address = view.address(site)
        lane = address.offset % math.gcd(widest, address.varying.content)
        accesses[address - lane, every([condition])].append((lane, point, site))

    elements: dict[Point, Element] = {}
    held, guards = dict[Index, Element](), dict[Index, Index]()  # By address: of the widest accesses.
    most = max(map(_width, accesses.values()))
    for (base, condition), parts in sorted(accesses.items(), key=lambda each: _width(each[1]) < most):
        width, (first, _, (*outer, inner)) = _width(parts), parts[0]
        sites = [(*outer, inner - first % width + step) for step in range(width)]
        addresses = [base + (first - first % width + step) for step in range(width)]
        others = [neighbours.holding(each, guards) for each in addresses] if width < most else [None]
        if all(others):
            fragment = _exchanged(
                memory, sites, condition, neighbours, [each for each in others if each], held
            )
        else:
            fragment = memory.load(sites, [condition] * width)
        if width == most:
            held.update(zip(addresses, fragment, strict=True))
            guards.update(dict.fromkeys(addresses, condition))
        elements.update((point, fragment[lane % width]) for lane, point, _ in parts)
    for run in wanted:
        tiles.provide(load.result, run, tuple(map(elements.__getitem__, run)))


def _width(parts: Sequence[tuple[int, Point, Point]]) -> int:
    """Of the narrowest aligned access that has these lanes."""
    lanes = [lane for lane, _, _ in parts]
    return 1 << (min(lanes) ^ max(lanes)).bit_length()


def _exchanged(
    memory: Memory,
    sites: Sequence[Point],
    condition: Index,
    neighbours: Neighbours,
    others: Sequence[tuple[int, Index, Index]],
    held: Mapping[Index, Element],
) -> Fragment:
    """Only a lane whose neighbour lacks them loads them, as one at the edge of a warp does."""
    has_all = every(has for _, _, has in others)
    loaded = memory.load(sites, [every([condition, negated(has_all)])] * len(sites))
    is_taken = IndexWriter().condition(every([condition, has_all]))
    return tuple(
        Element(arith.select(is_taken, neighbours.element(side, held[address]), own.scalar()))
        for (side, address, _), own in zip(others, loaded, strict=True)
    )
