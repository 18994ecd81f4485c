"""Products that share an operand and follow one another become one launch, in one of two ways.

    launch q(x, wq); launch k(x, wk); launch v(x, wv)      ->      launch q_fused(x, wq, wk, wv)
    launch gate(x, wg); launch up(gate, x, wu)             ->      launch gate_fused(x, wg, wu)

Independent products run side by side, if they are so small that a launch, or a part-filled chip, costs much
of their time. Where one is read only by the next one's epilogue, both share a main loop, whatever their size.
Either is done only if each product keeps its pipeline and its way of loading, and none is tuned.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import permutations, takewhile

from mlir import ir

from gpucodegen.compiler.analysis.contraction import find_products, multiplication_in
from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.analysis.dispatch_form import require_dispatch_form
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.walk import producer, users
from gpucodegen.compiler.pipelines.fusion.calls import Call, Calls
from gpucodegen.compiler.pipelines.fusion.functions import Joined
from gpucodegen.compiler.pipelines.selection import select
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.parsing import parse_size
from gpucodegen.compiler.symbolic.shapes import size_variable
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.plan import Function, HostStep, Launch, every_step, steps_inside

_MOST_PARTS = 4  # Each adds its code to the kernel.
_MOST_WORK = 1 << 33  # Multiply-adds. The fastest matrix units then take as long as several launches do.
_SIDE_BY_SIDE = ("", "sliced_k")  # The strategies that can.
_PLAIN = {"sym_name", "function_type", "arg_attrs", attributes.REORDERED}  # All that a function may say.


def fuse_launches(
    module: ir.Module, plan: Sequence[Function], target: Target, options: Options, tuned: Collection[str]
) -> None:
    """The `tuned` dispatches stay as they are, so that their entries keep their meaning."""
    dispatches = {each.name: each for each in dispatches_of(module)}
    is_plain = options.parallel_loops_tile_size or options.parallel_loops_unroll_factor
    if target.vendor not in ("nvidia", "amd") or is_plain or len(dispatches) < 2:
        return
    load_dialects("func", "linalg")
    fuser = _Fuser(options.applied_to(target), options.skip_pipelines, {*tuned, *options.keep_apart})
    for function in plan:
        temporaries = function["temporaries"]
        calls = Calls(function["steps"], [each["buffer"] for each in temporaries], dispatches)
        fuser.fuse(function["steps"], calls)
        needed = {each for step in every_step(function["steps"]) for each in _named_by(step)}
        temporaries[:] = [each for each in temporaries if each["buffer"] in needed]
    steps = every_step([step for function in plan for step in function["steps"]])
    for name in fuser.replaced - {step["dispatch"] for step in steps if step["kind"] == "launch"}:
        dispatches[name].function.operation.erase()


class _Fuser:
    def __init__(self, target: Target, skipped: Collection[str], tuned: Collection[str]) -> None:
        self._target, self._skipped, self._tuned = target, skipped, tuned
        self._known: dict[Hashable, Dispatch | None] = {}  # Equal layers are judged once.
        self.replaced: set[str] = set()

    def fuse(self, steps: list[HostStep], calls: Calls) -> None:
        done: list[HostStep] = []
        place = 0
        while place < len(steps):
            near = list(
                filter(None, takewhile(self._is_free, map(calls.of, steps[place : place + _MOST_PARTS])))
            )
            fused = ((self._fused(group, between), len(group)) for group, between in _groups(near))
            step, count = next(((step, count) for step, count in fused if step), (steps[place], 1))
            for inner in () if near else steps_inside(step):
                self.fuse(inner, calls)
            done.append(step)
            place += count
        steps[:] = done

    def _is_free(self, call: Call | None) -> bool:
        return (
            call is not None
            and call.dispatch.name not in self._tuned
            and _PLAIN.issuperset(call.dispatch.function.attributes)
            and call.sums == 1
        )

    def _fused(self, group: Sequence[Call], between: str | None) -> HostStep | None:
        first, joined = group[0], Joined(group, between)
        key = (*(call.code for call in group), between is None, joined.pattern)
        name = f"{first.dispatch.name}_fused"
        with ir.InsertionPoint(first.dispatch.function), first.dispatch.function.location:
            if key not in self._known:
                self._known[key] = self._judged(group, between, joined, name)
            elif earlier := self._known[key]:
                earlier.function.operation.clone().sym_name = ir.StringAttr.get(name)
        if not self._known[key]:
            return None
        self.replaced.update(call.dispatch.name for call in group)
        launch = Launch(kind="launch", dispatch=name, buffers=joined.buffers, sizes=joined.sizes)
        return first.step | {"then": [launch]} if first.step["kind"] == "branch" else launch

    def _judged(
        self, group: Sequence[Call], between: str | None, joined: Joined, name: str
    ) -> Dispatch | None:
        """The fused function, if it is as well compiled as those that it replaces."""
        for call in group:
            require_dispatch_form(call.dispatch)
        if not all(_is_product(call.dispatch) for call in group):
            return None
        if not (_feeds_epilogue(group[0], group[1], between) if between else _are_small_and_share(group)):
            return None
        configs = [select(call.dispatch, self._target, self._skipped, Tuning()) for call in group]
        ways = {(config.pipeline, config.strategy, config.loads) for config in configs}
        fused = joined.build(name)
        if len(ways) == 1 and (
            len(find_products(fused)) == 2 if between else configs[0].strategy in _SIDE_BY_SIDE
        ):
            with suppress(CompileError):
                config = select(fused, self._target, self._skipped, Tuning(pipeline=configs[0].pipeline))
                if (config.pipeline, config.strategy, config.loads) in ways:
                    return fused
        fused.function.operation.erase()
        return None


def _groups(near: Sequence[Call]) -> Iterator[tuple[Sequence[Call], str | None]]:
    """What the buffers allow, the best first, with the one by which the first call feeds the second."""
    for count in range(len(near), 1, -1):
        group = near[:count]
        if not set.intersection(*(set(call.inputs) for call in group)) or not _run_together(group):
            continue
        clashes = {
            each for a, b in permutations(group, 2) for each in a.written if each in b.launch["buffers"]
        }
        if not clashes:
            yield group, None
        elif count == 2 and len(clashes) == 1 and [*clashes] == group[0].written == group[0].outputs:
            (between,) = clashes
            if between in group[1].last_reads and group[1].inputs.count(between) == 1:
                yield group, between


def _run_together(group: Sequence[Call]) -> bool:
    """Whether the sizes that leave one with no elements do so for all."""
    names: dict[str, Index] = defaultdict(lambda: size_variable("size").index)
    conditions = {call.step["condition"] if call.step["kind"] == "branch" else 1 for call in group}
    with suppress(KeyError):  # Not every size that a plan may have can be read back.
        return len(conditions) == 1 or len({parse_size(each, names) for each in conditions}) == 1
    return False


def _is_product(dispatch: Dispatch) -> bool:
    """A matrix times a matrix or a vector, along one k of known length, and its epilogue."""
    (op,), root = dispatch.reductions, dispatch.root
    depth = dispatch.extents(op, op.reduced)
    is_plain = len(depth) == 1 and depth[0].constant is not None and 0 < len(dispatch.rows) == root.rank
    return is_plain and len(root.outputs) == 1 and multiplication_in(op) is not None


def _are_small_and_share(group: Sequence[Call]) -> bool:
    """With dynamic sizes they may be small, and lose nothing side by side if they are not."""
    factors, works = [], []
    for call in group:
        (op,), buffers = call.dispatch.reductions, dict(zip(call.dispatch.inputs, call.inputs, strict=True))
        factors.append({buffers[each.value] for each in op.inputs if each.value in buffers})
        works.append(product(op.extents(IndexReader(call.dispatch.function))).constant or 0)
    return bool(set.intersection(*factors)) and min(works) <= _MOST_WORK


def _feeds_epilogue(first: Call, second: Call, between: str) -> bool:
    """Whether the second one's root alone reads the first one's result, each element at its own place."""
    tensor, root = second.dispatch.inputs[second.inputs.index(between)], second.dispatch.root
    extents = [[size.constant for size in call.dispatch.row_extents] for call in (first, second)]
    longer = [loop for loop, extent in enumerate(extents[1]) if extent != 1]
    reads = [[loop for loop in each.loops if loop in longer] for each in root.inputs if each.value == tensor]
    # A later stage would make one rounding of a conversion from an integer and a narrowing after it.
    is_converted = producer(first.dispatch.root.yielded[0], "arith.sitofp", "arith.uitofp")
    return extents[0] == extents[1] and reads == [longer] and len(users(tensor)) == 1 and not is_converted


def _named_by(step: HostStep) -> list[str]:
    if step["kind"] == "copy":
        return [step["source"], step["target"]]
    return step["buffers"] if step["kind"] == "launch" else [step["buffer"]] if step["kind"] == "read" else []
