"""One thread's loads and stores, as wide as their addresses prove that they can be."""

from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

from mlir import ir
from mlir.dialects import memref, nvgpu, vector

from gpucodegen.compiler.ir.build import branch, constant
from gpucodegen.compiler.ir.index.writer import IndexWriter, when
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import bytes_of, element_of, is_shared, vector_of
from gpucodegen.compiler.ir.views import View
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import choose, every, negated
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.nvidia import copies
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment, pack, unpack


class Site(NamedTuple):
    """An element of a memref, and whether it is to be accessed."""

    point: Point
    address: Index
    condition: Index


class Memory:
    """Accesses to one memref. `loaded` remembers the loads that later ones may reuse."""

    def __init__(self, base: ir.Value, view: View, loaded: MutableMapping[Any, Any]) -> None:
        self.base = base
        self._view = view
        self._has_rows = self._view.strides[-1:] in ((), (ONE,))  # Or else MLIR allows no access of a vector.
        self._element = element_of(base.type)
        self._loaded = loaded
        self._write = IndexWriter()

    def on_a_branch(self) -> "Memory":
        """What it loads is not there afterwards, and so is not remembered."""
        return Memory(self.base, self._view, {})

    def load(self, points: Sequence[Point], conditions: Sequence[Index]) -> Fragment:
        """Zero where the condition is false. Elements may repeat, as the bytes of packed weights do."""
        sites = self._sites(points, conditions)
        wanted = {(site.address, site.condition): site for site in sites if site.condition != 0}
        fragment: Fragment = ()
        for _, run in self._runs(list(wanted.values())):
            key = (self._view.buffer, *((site.address, site.condition) for site in run))
            if is_shared(self.base.type) or key not in self._loaded:  # Only shared memory is written again.
                self._loaded[key] = unpack(self._load(run))
            fragment += self._loaded[key]
        elements = dict(zip(wanted, fragment, strict=True))
        absent = [site for site in sites if site.condition == 0]
        if absent:
            nothing = Element(constant(self._element, 0))
            elements |= {(site.address, site.condition): nothing for site in absent}
        return tuple(elements[site.address, site.condition] for site in sites)

    def store(self, points: Sequence[Point], conditions: Sequence[Index], fragment: Fragment) -> None:
        for start, run in self._runs(self._sites(points, conditions)):
            self._store(run, fragment[start : start + len(run)])

    def copy_async(
        self, points: Sequence[Point], source: "Memory", read: Sequence[Point], conditions: Sequence[Index]
    ) -> None:
        """Zeros where the condition is false. What cp.async cannot move goes through registers."""
        load_dialects("nvgpu")
        for start, run in source._runs(source._sites(read, conditions)):
            count, whole = len(run), every(site.condition for site in run)
            can_copy = source._has_rows and count * bytes_of(self._element) in copies.SIZES
            if can_copy and all(site.condition == whole for site in run):
                to, from_ = self._write.all(points[start]), self._write.all(run[0].point)
                present = None if whole == 1 else self._write(choose(whole, Index.of(count), ZERO))
                nvgpu.device_async_copy(self.base, to, source.base, from_, count, src_elements=present)
            else:
                self.store(points[start : start + count], [ONE] * count, unpack(source._load(run)))

    def _sites(self, points: Sequence[Point], conditions: Sequence[Index]) -> list[Site]:
        return [Site(p, self._view.address(p), every([c])) for p, c in zip(points, conditions, strict=True)]

    def _runs(self, sites: list[Site]) -> Iterator[tuple[int, list[Site]]]:
        """Split into runs that are adjacent in memory and aligned to their own length."""
        start, widest = 0, ACCESS_BYTES // bytes_of(self._element) if self._has_rows else 1
        while start < len(sites):
            first, width = sites[start].address, widest
            addresses = [site.address for site in sites[start : start + width]]
            while first.content % width or addresses[:width] != [first + n for n in range(width)]:
                width //= 2
            yield start, sites[start : start + width]
            start += width

    def _load(self, run: Sequence[Site]) -> ir.Value:
        type_ = vector_of([len(run)] if len(run) > 1 else [], self._element)
        whole = every(site.condition for site in run)

        def all_of_it() -> ir.Value:
            indices = self._write.all(run[0].point)
            if len(run) == 1:
                return memref.load(self.base, indices)
            return vector.load(type_, self.base, indices, alignment=len(run) * bytes_of(type_))

        def part_of_it() -> ir.Value:
            if all(site.condition == whole for site in run):
                return constant(type_, 0)
            return pack([Element(self._load([site])) for site in run])

        if whole.constant is not None:
            return all_of_it() if whole == 1 else part_of_it()
        return branch(self._write.condition(whole), all_of_it, part_of_it, type_)

    def _store(self, run: Sequence[Site], fragment: Fragment) -> None:
        whole = every(site.condition for site in run)
        if whole != 0:
            with when(whole):
                value, indices = pack(fragment), self._write.all(run[0].point)
                if len(run) == 1:
                    memref.store(value, self.base, indices)
                else:
                    vector.store(value, self.base, indices, alignment=len(run) * bytes_of(value.type))
        if any(site.condition != whole for site in run):
            with when(negated(whole)):
                for site, element in zip(run, fragment, strict=True):
                    self._store([site], (element,))
